"""The instructions that a kernel really executes, found by running it with a print before each."""

import re
from collections import defaultdict
from typing import NamedTuple

from verdicts import ORDERING, racing_pairs

import npu_emu
from npu_emu._core import ffi, lib
from npu_emu.engine.machine import Machine
from npu_emu.isa.instruction import Kind
from npu_emu.isa.operands import with_defaults
from npu_emu.isa.table.scalar import PRINT_REGISTERS
from npu_emu.launch import prepare
from npu_emu.run import result_of


class Executed(NamedTuple):
    line: int
    name: str
    pipe: str
    values: dict  # every operand, and dst_size, src_size and lanes
    given: frozenset


class Streams(NamedTuple):
    by_core: dict  # (block, place in its group) -> [Executed]
    launch: object
    races: set  # what the core reported in that very run, as the oracle gives them
    trapped: set  # the key of the core that ended the run, if one did


class _Recorder(Machine):
    def _take_prints(self):
        batch = ffi.new("NpuPrint[]", 1024)
        while count := lib.npu_take_prints(self.handle, batch, len(batch)):
            for each in batch[0:count]:
                self.printed.append((each.site.block, each.site.core, each.site.pc, [*each.values]))


def _machine(source, arguments, options, kind=Machine):
    binary = npu_emu.assemble(source, name="test.s")._binary
    return kind(prepare(binary, arguments, **{"check": False} | options))


def _registers(encoded):
    used = (o for o in encoded.row.operands if o.kind in (Kind.ADDRESS, Kind.INTEGER))
    values = (encoded.operands[o.name] for o in used if o.name in encoded.operands)
    return sorted({value.register for value in values} - {0})


def _prints(line, registers):
    """A print takes only so many registers. Only the last one gives the line; the others say 0."""
    for first in range(0, len(registers) or 1, PRINT_REGISTERS):
        some = registers[first : first + PRINT_REGISTERS]
        label = line if first + PRINT_REGISTERS >= len(registers) else 0
        yield f'print "{label}{" {}" * len(some)}"{"".join(f", x{each}" for each in some)}\n'


def record(source, arguments=None, **options):
    """`source` has no macros and no prints, and its labels are on lines of their own."""
    with _machine(source, arguments, options) as machine:
        index = machine.launch.index
        traced = {
            index.location(pc).line: encoded
            for pc, encoded in index.instructions.items()
            if encoded.row.form or encoded.row.name in ("ld", "st")
        }
        names = {each.name: each.register for each in machine.launch.kernel.registers}
    lines = source.split("\n")
    assert all(re.search(rf"\b{name}=x\d", source) for name in names), "registers must be pinned"
    for line, encoded in traced.items():
        lines[line - 1] = "".join(_prints(line, _registers(encoded))) + lines[line - 1]

    with _machine("\n".join(lines), arguments, options, _Recorder) as machine:
        machine.printed = []
        machine.run_to_end()
        findings = result_of(machine).findings
        assert {finding.kind for finding in findings} <= {"trap", *ORDERING}, findings
        launch, index = machine.launch, machine.launch.index
        line_of = {
            pc: int(launch.kernel.strings[encoded.operands["format"].offset].split()[0])
            for pc, encoded in index.instructions.items()
            if encoded.row.name == "print"
        }
        members = launch.cores // launch.concurrent_blocks
        faults = (raw.site for raw in machine.raw_findings() if raw.kind.is_fault)
        trapped = {(site.block, site.core % members) for site in faults}
        by_core, pending = defaultdict(list), defaultdict(list)
        for block, core, pc, printed in machine.printed:
            pending[core] += printed
            if line := line_of[pc]:
                by_core[block, core % members].append(
                    _resolve(line, traced[line], pending.pop(core))
                )
    old_line = [number for number, text in enumerate(lines, 1) for _ in text.split("\n")]
    races = {
        (kind, frozenset(old_line[line - 1] for line in pair))
        for kind, pair in racing_pairs(findings)
    }
    return Streams(dict(by_core), launch, races, trapped)


def _resolve(line, encoded, printed):
    row, suffixes, operands = encoded
    held = dict(zip(_registers(encoded), printed, strict=False))
    known = {
        name: value.offset + value.scale * held.get(value.register, 0)
        for name, value in operands.items()
    }
    values = with_defaults(row, suffixes, known, known)
    values = with_defaults(row, suffixes, values, known)  # a default may use a later operand's
    for operand in row.operands:
        if operand.keywords:
            values[operand.name] = operand.keywords.words[values[operand.name]]
    return Executed(line, row.name, str(row.pipe), values, frozenset(known))
