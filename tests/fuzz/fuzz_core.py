"""Runs random instruction words on the core, past the loader. Best under tools/sanitized.

Most words are drawn from the table, with operands at the edges of their ranges and memories, so
that they get through the decoder. The core must not crash, every finding must have words, and
the SIMD path, the threads and the checks must change nothing.
"""

import dataclasses
import os
import struct
from functools import cache
from unittest import mock

from fuzz_driver import main

from npu_emu.asm.assembler import assemble_text
from npu_emu.diag.render import render_findings
from npu_emu.engine.machine import available_simd
from npu_emu.isa import encoding, operands
from npu_emu.isa.encoding import Encoded, Value
from npu_emu.isa.formula import evaluate
from npu_emu.isa.instruction import Kind
from npu_emu.isa.machine import STACK_BYTES, Memory, tensor_address
from npu_emu.isa.table import BY_NAME, ROWS, UNITS
from npu_emu.launch import prepare
from npu_emu.run import run_launch

TENSOR_BYTES = 70_001
FRAME = f"""
.kernel fuzz
.in x, u8[{TENSOR_BYTES}]
.out y, u8[{TENSOR_BYTES}]
.inout z, u8[{TENSOR_BYTES}]
.workspace w, u8[{TENSOR_BYTES}]
.buffer first, ub, f16[4096]
.buffer tile, l1, f16[64, 64], layout=nz
.buffer sums, l0c, f32[32, 32]
{{}}
        ldarg x3, x
        copy_gm_to_ub UB_BASE, x3, 65536
        print "{{{{}}}}", x3
{{}}
        copy_gm_to_l1 L1_BASE, x3, 65536
        halt
.end"""
WEIGHTED = [*ROWS, *UNITS["mte"] * 3, *UNITS["cube"] * 12, *UNITS["sync"] * 4]
WEIGHTED += [BY_NAME["ld"], BY_NAME["st"]] * 6
# Their footprints depend on the data, or they write registers that only getspr reads.
WEIGHTED += [BY_NAME["getspr"], *(row for row in ROWS if row.indirect or row.results)] * 3


@cache
def frame(chip):
    entries = (".entry vector", ".entry cube") if chip == "910b" else ("", "")
    return prepare(assemble_text(FRAME.format(*entries)), random=True, chip=chip)


def address(rng, operand, chip):
    memory = rng.choice(operand.memories if rng.random() < 0.995 else list(Memory))
    if memory == Memory.GM:
        base, size = tensor_address(rng.choice([0, 1, 2, 2, 3, 3])), TENSOR_BYTES
    else:
        size = STACK_BYTES if memory == Memory.STACK else getattr(chip.memory, str(memory))
        base = memory.base
    offset = rng.choice(
        [0, 0, rng.randrange(8192), rng.randrange(size), size - rng.randrange(9000)]
    )
    step = operand.multiple if isinstance(operand.multiple, int) else 32
    return base + max(offset, 0) // step * step


def number(rng, operand, types):
    if operand.low is None:
        return rng.choice([0, 1, -1, 2**63 - 1, -(2**63), 0x3C00, 0x3F800000, rng.getrandbits(63)])
    low, high, step = (evaluate(f, types) for f in (operand.low, operand.high, operand.multiple))
    wanted = rng.choice(
        [low, 1, 2, 16, 32, rng.randrange(9), rng.randrange(70), rng.randrange(300)]
    )
    if rng.random() < 0.03:
        wanted = rng.choice([high, rng.randint(low, high)])
    return max(low, min(high // step, wanted) * step)


def operand_value(rng, operand, types, chip):
    match operand.kind:
        case Kind.RESULT | Kind.REGISTER:
            return Value(register=rng.choice([0, 1, 2, 4, 5, 6]))
        case Kind.KEYWORD:
            return Value(rng.randrange(len(operand.keywords.words)))
        case Kind.LABEL | Kind.STRING | Kind.ARGUMENT:
            return Value(rng.choice([0, 0, 1, 1, rng.randint(-20, 20)]))
        case Kind.ADDRESS:
            named = rng.choice([None] * 12 + [0, 1, 2])
            return Value(address(rng, operand, chip), 4 * (rng.random() < 0.02), 32, named)
    if rng.random() < 0.02:
        return Value(register=rng.randrange(7))
    return Value(number(rng, operand, types))


def instruction(rng, rows, chip):
    row = rng.choice(rows)
    for _ in range(30):
        suffixes = rng.choice(row.variants)
        types, chance = operands.type_variables(suffixes), rng.choice([0.1, 0.4])
        given = [o for o in row.operands if not o.optional or rng.random() < chance]
        values = {o.name: operand_value(rng, o, types, chip) for o in given}
        known = {name: value.offset for name, value in values.items()}
        if not operands.find_problems(row, suffixes, known, known):
            break
    words = encoding.encode(Encoded(row, suffixes, values))
    if row.name == "set_flag" and rng.random() < 0.9:
        words += encoding.encode(Encoded(BY_NAME["wait_flag"], suffixes, values))
    return words


def program(rng, launch, core):
    """The frame's words for this kind of core, random ones, and a halt."""
    kernel = launch.kernel
    words = list(struct.unpack(f"<{len(kernel.code) // 4}I", kernel.code))
    start, rows = words[:-1], WEIGHTED
    if core:
        cube = kernel.entries["cube"]
        start = words[:1] + words[cube:-1] if core == "cube" else words[:cube]
        rows = [row for row in rows if core in row.cores or rng.random() < 0.02]
    body = [w for _ in range(rng.choice([1, 3, 12])) for w in instruction(rng, rows, launch.chip)]
    for _ in range(rng.choice([0, 0, 0, 0, 1, 5])):
        body[rng.randrange(len(body))] ^= rng.choice([1 << rng.randrange(32), rng.getrandbits(32)])
    return start + body + words[-1:]


def random_launch(rng):
    launch = frame(rng.choice(["davinci", "davinci", "910b"]))
    parts = [program(rng, launch, core) for core in launch.kernel.entries or [None]]
    words = [word for part in parts for word in part]
    entries = dict(zip(launch.kernel.entries, (0, len(parts[0])), strict=False))
    code = struct.pack(f"<{len(words)}I", *words)
    kernel = dataclasses.replace(launch.kernel, code=code, entries=entries)
    blocks = rng.choice([1, 1, 2, 3])
    options = dataclasses.replace(launch.options, max_cycles=60_000, threads=1)
    return dataclasses.replace(
        launch, kernel=kernel, blocks=blocks, concurrent_blocks=blocks, options=options
    )


def outcome(launch, simd, **options):
    options = dataclasses.replace(launch.options, **options)
    with mock.patch.dict(os.environ, NPU_EMU_SIMD=simd):
        result = run_launch(dataclasses.replace(launch, options=options))
    assert all(finding.message for finding in result.findings)
    render_findings(result.findings, launch.binary.sources)
    outputs = {name: array.tobytes() for name, array in result.outputs.items()}
    return (result.cycles, outputs), result.findings


def case(rng):
    launch, paths = random_launch(rng), available_simd()
    first = outcome(launch, paths[-1])
    assert outcome(launch, rng.choice(paths), threads=2) == first
    assert outcome(launch, rng.choice(paths), check=False)[0] == first[0]
    outcome(launch, paths[-1], timing_only=rng.random() < 0.5, shuffle=rng.randrange(9))
    return bool(first[0][1])


if __name__ == "__main__":
    main(case, __doc__)
