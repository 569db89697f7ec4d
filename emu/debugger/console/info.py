"""The topics of `info`."""

from collections.abc import Callable, Iterator

from ...engine.records import Activity
from ...isa.machine import Pipe, tensor_address
from ...launch.tensors import describe
from .. import waits
from ..flags import flag_rows
from .display import clipped, table
from .session import Session

MOST_QUEUED = 8


def registers(session: Session) -> Iterator[str]:
    snapshot = session.snapshot
    names = snapshot.index.register_names(snapshot.pc)
    rows = []
    for n, value in enumerate(snapshot.registers):
        if value or names[n] not in (f"x{n}", "ra"):
            target = snapshot.launch.addresses.name_pointer(value)
            rows.append((names[n], f"x{n}", value, hex(value % 2**64), target and f"<{target}>"))
    for name, value in snapshot.result_registers().items():
        rows.append((name, "getspr", value, hex(value), ""))
    yield from table(rows)
    yield f"The others are 0. pc = {snapshot.pc}, block_idx = {snapshot.state.block}"


def pipes(session: Session) -> Iterator[str]:
    snapshot = session.snapshot
    for pipe in snapshot.pipes:
        yield f"{pipe!s:6}{waits.pipe_status(snapshot, pipe)}"
        queue = snapshot.queues[pipe]
        rows = [
            (
                f"by {entry.done}" if entry.done else "queued",
                snapshot.index.line_name(entry.site.pc),
                waits.queued_text(snapshot, entry),
            )
            for entry in queue[:MOST_QUEUED]
        ]
        yield from (clipped(row, session.width) for row in table(rows, indent=8))
        if len(queue) > MOST_QUEUED:
            yield f"        and {len(queue) - MOST_QUEUED} more"


def flags(session: Session) -> Iterator[str]:
    rows = flag_rows(session.snapshot)
    if rows:
        yield from table([("flag", "state", "sets", "waits", ""), *rows])
    else:
        yield "No flag has been set in this block"


def buffers(session: Session) -> Iterator[str]:
    launch = session.snapshot.launch
    rows: list[tuple[object, ...]] = [("name", "type", "where", "layout", "address", "bytes")]
    for b in launch.kernel.buffers:
        kind = describe(b.element, b.shape)
        rows.append((b.name, kind, b.memory.name, b.layout, hex(b.address), b.size))
    for index, t in enumerate(launch.kernel.tensors):
        shape, address = launch.shapes[t.name], hex(tensor_address(index))
        kind = describe(t.element, shape)
        rows.append((t.name, kind, f"GM .{t.role}", "nd", address, launch.addresses.size(t)))
    yield from table(rows)


def cores(session: Session) -> Iterator[str]:
    snapshot = session.snapshot
    rows: list[tuple[object, ...]] = [("", "core", "kind", "block", "instructions", "state")]
    for number, core in enumerate(snapshot.all_cores()):
        verb = "at" if core.pipes[Pipe.S].activity == Activity.RUNNING else "waiting at"
        state = f"{verb} {snapshot.index.line_name(core.pc)}" if core.active else "idle"
        mark = "*" if number == snapshot.core else ""
        rows.append((mark, number, core.kind, core.block, core.instructions, state))
    yield from table(rows)


def icache(session: Session) -> Iterator[str]:
    snapshot = session.snapshot
    cache, state = snapshot.launch.chip.icache, snapshot.state
    yield f"{state.icache_hits} hits, {state.icache_misses} misses on core {snapshot.core}"
    yield (
        f"{cache.size} bytes in {cache.line}-byte lines, {cache.ways} ways; a miss takes "
        f"{cache.miss_cycles} cycles and prefetches {cache.prefetch} lines"
    )
    yield f"The kernel has {len(snapshot.launch.kernel.code)} bytes of code"


def breakpoints(session: Session) -> Iterator[str]:
    rows = [
        (p.number, p.kind, "yes" if p.enabled else "no", p.hits, p)
        for p in session.debugger.breakpoints
    ]
    heading = ("number", "kind", "enabled", "hits", "what")
    yield from table([heading, *rows]) if rows else ["No breakpoints or watchpoints"]


def findings(session: Session) -> Iterator[str]:
    found = session.debugger.findings
    for number, finding in enumerate(found, 1):
        yield f"{number}  {finding.file}:{finding.line}: {finding.message} [{finding.kind}]"
    yield "`goto finding N` goes to one" if found else "No findings so far"


def arguments(session: Session) -> Iterator[str]:
    launch = session.snapshot.launch
    yield f"kernel {launch.kernel.name} on {launch.chip.name}, BLOCKS = {launch.blocks}"
    values = {**launch.values, **launch.kernel.constants}
    yield from (f"{name} = {value}" for name, value in values.items())


def history(session: Session) -> Iterator[str]:
    debugger = session.debugger
    yield f"Checkpoints take {debugger.history_bytes / 2**20:.1f} of {debugger.history_mb} MB"


TOPICS: dict[str, Callable[[Session], Iterator[str]]] = {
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
