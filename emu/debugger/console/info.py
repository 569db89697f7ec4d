"""The topics of `info`."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import TYPE_CHECKING

from ..._core import lib
from ...asm.disassembler import format_instruction
from ...isa.machine import EVENT_IDS, Pipe, tensor_address
from ...isa.table import BY_OPCODE
from ...launch.tensors import describe, size_of
from .. import waits
from ..view import Queued, View
from ..words import address_name
from . import moving
from .display import clipped, table

if TYPE_CHECKING:
    from .shell import Shell

MOST_QUEUED = 8


def registers(shell: "Shell") -> Iterator[str]:
    view = shell.view
    names = view.source.register_names(view.pc)
    rows = [
        (names[n], f"x{n}", value, hex(value % 2**64), f"<{name}>" if name else "")
        for n, value in enumerate(view.registers)
        if value or names[n] not in (f"x{n}", "ra")
        for name in [address_name(view.launch, value)]
    ]
    yield from table(rows)
    yield f"The others are 0. pc = {view.pc}, block_idx = {view.state.block}"


def pipes(shell: "Shell") -> Iterator[str]:
    view = shell.view
    for pipe in view.pipes:
        yield f"{pipe!s:6}{waits.pipe_status(view, pipe)}"
        queue = view.queues[pipe]
        rows = [
            (
                f"by {entry.done}" if entry.done else "queued",
                view.source.line_name(entry.pc),
                _queued_text(view, entry),
            )
            for entry in queue[:MOST_QUEUED]
        ]
        yield from (clipped(row, shell.width) for row in table(rows, indent=" " * 8))
        if len(queue) > MOST_QUEUED:
            yield f"        and {len(queue) - MOST_QUEUED} more"


def _queued_text(view: View, entry: Queued) -> str:
    """A flag is given as it was resolved, since its register may have changed."""
    row = BY_OPCODE[entry.opcode]
    if row.form == "flag":
        return f"{row.name} {Pipe(entry.flag[0])}, {Pipe(entry.flag[1])}, {entry.flag[2]}"
    return format_instruction(view.launch.kernel, entry.pc)


def flags(shell: "Shell") -> Iterator[str]:
    view = shell.view
    rows: list[tuple[object, ...]] = []
    for flag in product(Pipe, Pipe, range(EVENT_IDS)):
        state, waiter = view.state.flags[flag[0]][flag[1]][flag[2]], view.state.pipes[flag[1]]
        awaited = (waiter.src, waiter.dst, waiter.id) == flag
        awaited &= waiter.activity == lib.NPU_WAITS_FOR_FLAG
        notes = [f"set by {view.source.line_name(state.set_pc)}"] * (state.sets != state.waits)
        notes += [f"{flag[1]} waits at {view.source.line_name(waiter.site.pc)}"] * awaited
        if state.sets or awaited:
            rising = state.up_at >= view.cycle and not view.settled
            level = (
                "down" if state.sets == state.waits else f"up at {state.up_at}" if rising else "up"
            )
            rows.append((waits.flag_name(flag), level, state.sets, state.waits, "; ".join(notes)))
    rows += [
        (f"cross {i}", count, "", "", "")
        for i, count in enumerate(view.state.cross_counters)
        if count
    ]
    yield from (
        table([("flag", "state", "sets", "waits", ""), *rows])
        if rows
        else ["No flag has been set in this block"]
    )


def buffers(shell: "Shell") -> Iterator[str]:
    launch = shell.view.launch
    rows: list[tuple[object, ...]] = [("name", "type", "where", "layout", "address", "bytes")]
    for b in launch.kernel.buffers:
        kind = describe(b.element, b.shape)
        rows.append((b.name, kind, b.memory.name, b.layout, hex(b.address), b.size))
    for index, t in enumerate(launch.kernel.tensors):
        shape, address = launch.shapes[t.name], hex(tensor_address(index))
        kind = describe(t.element, shape)
        rows.append((t.name, kind, f"GM .{t.role}", "nd", address, size_of(t, shape)))
    yield from table(rows)


def cores(shell: "Shell") -> Iterator[str]:
    view = shell.view
    rows: list[tuple[object, ...]] = [("", "core", "kind", "block", "instructions", "state")]
    for number, core in enumerate(view.all_cores()):
        has_v, has_m = (core.pipe_mask >> pipe & 1 for pipe in (Pipe.V, Pipe.M))
        kind = "coupled" if has_v and has_m else "vector" if has_v else "cube"
        verb = "at" if core.pipes[Pipe.S].activity == lib.NPU_RUNNING else "waiting at"
        state = f"{verb} {view.source.line_name(core.pc)}" if core.active else "idle"
        rows.append(
            ("*" * (number == view.core), number, kind, core.block, core.instructions, state)
        )
    yield from table(rows)


def icache(shell: "Shell") -> Iterator[str]:
    view = shell.view
    cache, state = view.launch.chip.icache, view.state
    yield f"{state.icache_hits} hits, {state.icache_misses} misses on core {view.core}"
    yield (
        f"{cache.size} bytes in {cache.line}-byte lines, {cache.ways} ways; a miss takes "
        f"{cache.miss_cycles} cycles and prefetches {cache.prefetch} lines"
    )
    yield f"The kernel has {len(view.launch.kernel.code)} bytes of code"


def breakpoints(shell: "Shell") -> Iterator[str]:
    rows = [
        (p.number, p.kind, "yes" if p.enabled else "no", p.hits, moving.describe(p))
        for p in shell.debugger.breakpoints
    ]
    heading = ("number", "kind", "enabled", "hits", "what")
    yield from table([heading, *rows]) if rows else ["No breakpoints or watchpoints"]


def findings(shell: "Shell") -> Iterator[str]:
    found = shell.debugger.findings
    for number, finding in enumerate(found, 1):
        yield f"{number}  {finding.file}:{finding.line}: {finding.message} [{finding.kind}]"
    yield "`goto finding N` goes to one" if found else "No findings so far"


def arguments(shell: "Shell") -> Iterator[str]:
    launch = shell.view.launch
    yield f"kernel {launch.kernel.name} on {launch.chip.name}, BLOCKS = {launch.blocks}"
    values = {**launch.values, **launch.kernel.constants}
    yield from (f"{name} = {value}" for name, value in values.items())


def history(shell: "Shell") -> Iterator[str]:
    navigator = shell.cursor.navigator
    yield f"Checkpoints take {navigator.history_bytes / 2**20:.1f} of {navigator.budget >> 20} MB"


TOPICS: dict[str, Callable[["Shell"], Iterator[str]]] = {
    topic.__name__: topic
    for topic in (
        registers,
        pipes,
        flags,
        buffers,
        cores,
        icache,
        breakpoints,
        findings,
        arguments,
        history,
    )
}
# gdb's own words and abbreviations.
SYNONYMS = {"b": "breakpoints", "watchpoints": "breakpoints", "f": "flags", "threads": "cores"}
