"""Pipes that take turns where they could overlap, and cores with too little to do."""

import numpy as np

from ...diag.spelling import counted, listed
from ...engine.profiler import Cause, Table
from ...isa.machine import Pipe
from ..causes import PIPE_ORDER
from ..lines import stalled_cycles
from .evidence import Evidence, Tip, Tips


def precautions(evidence: Evidence) -> Tips:
    """`.sync auto` has ordered two accesses only because it could not tell that they are apart."""
    run = evidence.run
    tips: dict[str, Tip] = {}
    for row, pc in enumerate(evidence.insns["pc"].tolist()):
        inserted = run.launch.kernel.inserted.get(pc)
        if inserted and inserted.advice:
            gain = min(stalled_cycles(run, row), evidence.overlap_gain())
            message = f".sync auto {run.index.why_inserted(pc)} as a precaution; {inserted.advice}"
            tip = Tip("precaution", row, message, gain)
            tips[inserted.advice] = max(tip, tips.get(inserted.advice, tip), key=lambda t: t.gain)
    yield from tips.values()


def single_buffering(evidence: Evidence) -> Tips:
    """A flag against the flow of data frees a buffer. It should not be on the critical path."""
    insns, by_pipe = evidence.insns, evidence.path_by_pipe()
    waits = evidence.named("wait_flag") & (insns["pipe"] != Pipe.S)
    for writer, reader in sorted(set(insns[["pipe", "peer"]][waits].tolist())):
        pair = waits & (insns["pipe"] == writer) & (insns["peer"] == reader)
        row = int(np.argmax(insns["crossings"] * pair))
        looping = pair & evidence.repeated if (pair & evidence.repeated).any() else pair
        ids = int(np.bitwise_or.reduce(insns["event_ids"][looping]))
        first, last = PIPE_ORDER.index(writer), PIPE_ORDER.index(reader)
        # MTE3 and Fixpipe can fill L1, so their flags to MTE1 go with the flow.
        frees = first < last and (writer != Pipe.MTE1 or reader == Pipe.M)
        if not frees or ids.bit_count() > 1 or not _holds_up_work(evidence, pair, writer):
            continue
        inserted = evidence.run.launch.kernel.inserted.get(int(insns["pc"][row]))
        if inserted and inserted.advice:
            continue  # more slots would not help; `precautions` says what would
        turns = [by_pipe[pipe] for pipe in PIPE_ORDER[first : last + 1]]
        # Even with two slots, the first piece is filled and the last one read with no overlap.
        waited = int(insns["crossings"][pair].sum())
        gain = min(evidence.overlap_gain(), (sum(turns) - max(turns)) * waited / (waited + 1))
        names = _filled_after(evidence, row)
        message = (
            f"{Pipe(writer)} cannot refill {listed(names, 'and') if names else 'its buffer'} until "
            f"{Pipe(reader)} has finished, so they take turns; double-buffer: use two slots, "
            "each with its own event id"
        )
        yield Tip("single-buffering", row, message, gain)


def _holds_up_work(evidence: Evidence, waits: Table, pipe: int) -> bool:
    """Whether the path passes a wait that has work after it, unlike one that ends the block."""
    insns = evidence.insns
    work = insns["pc"][(insns["pipe"] == pipe) & (insns["amount"] > 0)]
    passed = waits & (insns["crossings"] > 0)
    return bool((passed & (evidence.repeated | (insns["pc"] < work.max(initial=0)))).any())


def _filled_after(evidence: Evidence, wait: int) -> list[str]:
    """The buffers that the waiting pipe writes next, and that another pipe reads."""
    insns = evidence.insns
    own = insns["pipe"] == insns["pipe"][wait]
    others = evidence.rows(~own & (insns["amount"] > 0))
    shared = {evidence.buffer_name(row, operand) for row in others for operand in (1, 2)} - {""}
    names: list[str] = []
    for row in sorted(evidence.rows(own), key=lambda row: row < wait):
        if evidence.run.mnemonics[row] == "set_flag" and names:
            break
        if insns["amount"][row] and (name := evidence.buffer_name(row, 0)) in shared:
            names.append(name)
    return list(dict.fromkeys(names))[:3]


def scalar_waits(evidence: Evidence) -> Tips:
    """While the scalar unit waits, nothing is dispatched, and the other pipes run dry."""
    insns = evidence.insns
    holding = (insns["pipe"] == Pipe.S) & (insns["crossings"] > 1) & evidence.repeated
    for kind, mnemonic, cause in (
        ("barrier", "pipe_barrier", Cause.BARRIER),
        ("scalar-wait", "wait_flag", Cause.FLAG),
    ):
        stalled = insns["scalar"][:, cause] / evidence.run.core_counts
        waited = np.where(holding & evidence.named(mnemonic), stalled, 0)
        if not waited.any():
            continue
        row = int(waited.argmax())
        in_ub = (
            "" if evidence.run.on_cube_core[row] else "keep the value in UB (vbrcb spreads it), or "
        )
        message = (
            "pipe_barrier all stops every pipe on each pass; order just the pipes that share a "
            "buffer, with set_flag and wait_flag"
            if kind == "barrier"
            else "the scalar unit waits for a pipe on each pass, and dispatches nothing meanwhile; "
            f"{in_ub}wait once for many values"
        )
        yield Tip(kind, row, message, min(evidence.overlap_gain(), waited.sum()))


def no_pipelining(evidence: Evidence) -> Tips:
    insns, by_pipe = evidence.insns, evidence.path_by_pipe()
    working = insns["amount"] > 0
    if not working.any() or (working & evidence.repeated).any():
        return
    pipes = [str(pipe) for pipe in PIPE_ORDER[1:] if by_pipe[pipe]]
    # Smaller tiles would pay every latency again.
    work = [evidence.path[insns["pipe"] == pipe, Cause.WORK].sum() for pipe in PIPE_ORDER[1:]]
    message = (
        f"a block has one tile, so {listed(pipes or ['the pipes'], 'and')} run one after the "
        "other; cut it into several tiles, and double-buffer them"
    )
    gain = min(evidence.overlap_gain(), (sum(work) - max(work)) / 2)
    yield Tip("one-tile", int(evidence.piped_path.argmax()), message, gain)


def core_count(evidence: Evidence) -> Tips:
    """More cores share the work, but each lengthens the launch."""
    launch, costs = evidence.run.launch, evidence.chip.launch
    capacity = launch.placement.capacity(launch.chip)
    per_block = launch.placement.cores_per_block(launch.chip)
    start = per_block * (costs.core_cycles + costs.finish_cycles)
    # Each block pays for its first fetches and latencies, however little it has to do.
    fixed = evidence.path[~evidence.repeated][:, [Cause.LATENCY, Cause.ICACHE]].sum()

    def gain(blocks: int) -> float:
        # Fewer cores may need more passes, each with its latencies.
        divisible = evidence.working - (fixed if blocks > launch.concurrent_blocks else 0)
        shared = min(divisible * (1 - launch.concurrent_blocks / blocks), evidence.headroom)
        return float(shared - start * (blocks - launch.concurrent_blocks))

    best = max(range(1, capacity + 1), key=gain)
    unit = "core" if per_block == 1 else "group"
    if best > launch.concurrent_blocks:
        message = (
            f"the kernel uses {launch.concurrent_blocks} of the chip's {counted(capacity, unit)}; "
            f"split the work into {best} blocks, with smaller tiles if need be"
        )
        yield Tip("idle-cores", None, message, gain(best))
    else:
        message = (
            f"each {unit} adds {start} cycles to the launch, more than its work is worth; "
            f"use about {counted(best, 'block')}"
        )
        yield Tip("too-many-cores", None, message, gain(best))


def uneven_cores(evidence: Evidence) -> Tips:
    run = evidence.run
    slowest = max(run.cores, key=lambda core: core.active_cycles)
    peers = run.cores_of(slowest.kind)
    loads = [core.load for core in peers]
    if not max(loads):
        return
    mean = sum(loads) / len(loads)
    lag = slowest.active_cycles - sum(core.active_cycles for core in peers) / len(peers)
    blocks, at_once = run.launch.blocks, run.launch.concurrent_blocks
    fix = f"choose a tile size that gives each of the {at_once} an equal share"
    if blocks % at_once:
        fix = f"launch a multiple of {at_once} blocks, not {blocks}"
    message = f"the busiest core has {max(loads) / mean:.1f} times the mean work; {fix}"
    gain = min(evidence.working * (1 - mean / max(loads)), lag, evidence.headroom)
    yield Tip("uneven-cores", None, message, gain)


def many_blocks(evidence: Evidence) -> Tips:
    run = evidence.run
    switches = max(run.blocks_on_path - 1, 0)
    message = (
        f"a core runs {switches + 1} blocks in turn, and its pipes empty between them; "
        f"launch {run.launch.concurrent_blocks} blocks that each loop over their tiles"
    )
    busy_memory = max(evidence.loads.values())
    gain = min(switches * evidence.chip.launch.block_cycles, run.cycles - busy_memory)
    yield Tip("many-blocks", None, message, gain)
