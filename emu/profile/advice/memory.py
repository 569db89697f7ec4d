"""Instructions that move or compute too little at a time, and poor use of L2."""

from collections import defaultdict

import numpy as np

from ...diag.spelling import counted, listed
from ...engine.profiler import Cause, Table
from ...isa.machine import Pipe
from .evidence import Evidence, Tip, Tips


def _overhead(evidence: Evidence) -> Table:
    """The critical cycles for which each instruction held its pipe, beyond those of peak rate."""
    insns = evidence.insns
    useful = np.minimum(insns["ideal"] / np.maximum(insns["interval"], 1), 1)
    return np.asarray(evidence.path[:, Cause.WORK] * (1 - useful))


def _hbm_waste(evidence: Evidence) -> Table:
    """The critical cycles that each copy cost by asking more of HBM than whole lines would."""
    insns, chip = evidence.insns, evidence.chip
    needed = insns["amount"] * (1 + chip.hbm.access_bytes / chip.l2.line) / chip.hbm.rate
    reads = (insns["missed_bytes"] > 0) & (insns["evicted_bytes"] == 0)
    wasted = np.maximum(1 - needed / np.maximum(insns["hbm_cycles"], 1e-9), 0)
    return np.asarray(evidence.path[:, Cause.GM] * wasted * reads)


def _tip_for_worst(kind: str, gains: Table, message: str) -> Tip:
    others = int((gains > gains.max() / 10).sum()) - 1
    also = f" (likewise {counted(others, 'other instruction')})" if others > 0 else ""
    return Tip(kind, int(gains.argmax()), message + also, float(gains.sum()))


def _bursts(evidence: Evidence, gains: Table) -> str:
    tensor = evidence.tensor(int(gains.argmax()))
    return f"the bursts of {tensor.name}" if tensor else "the bursts"


def poor_bursts(evidence: Evidence) -> Tips:
    insns, line = evidence.insns, evidence.chip.l2.line
    lost = np.minimum(_overhead(evidence), evidence.headroom) + _hbm_waste(evidence)
    length = insns["amount"] / np.maximum(insns["bursts"], 1)
    short = (insns["bursts"] > insns["count"]) & (length < line)
    if (gains := lost * short).any():
        message = (
            f"{_bursts(evidence, gains)} are {length[gains.argmax()]:.0f} bytes long, and each "
            f"takes a request that could carry {line}; make the tile wider, or the rows contiguous"
        )
        yield _tip_for_worst("short-bursts", gains, message)
    if (gains := lost * (~short & (2 * insns["unaligned"] > insns["bursts"]))).any():
        message = (
            f"{_bursts(evidence, gains)} straddle {line}-byte lines, and so take more requests; "
            f"make their addresses and strides multiples of {line} bytes"
        )
        yield _tip_for_worst("unaligned-bursts", gains, message)


def tiny_instructions(evidence: Evidence) -> Tips:
    insns = evidence.insns
    # Latency counts only where the path pays it again and again.
    often = insns["count"] > 4 * evidence.run.core_counts
    lost = (_overhead(evidence) + evidence.path[:, Cause.LATENCY]) * often
    tiny = (lost > evidence.piped_path / 2) & (insns["bursts"] <= insns["count"])
    for pipe in Pipe:
        if (gains := lost * (tiny & (insns["pipe"] == pipe))).any():
            row = int(gains.argmax())
            size = insns["amount"][row] / insns["count"][row]
            if evidence.routes[row]:
                does, fix = f"moves only {size:,.0f} bytes", "move more, or keep more in flight"
            elif pipe is Pipe.M:
                does, fix = f"does only {size:,.0f} multiply-adds", "use larger tiles"
            elif evidence.run.mnemonics[row] == "vmrgsort":
                does, fix = f"merges only {size:,.0f} records", "merge more or longer lists at once"
            else:
                does, fix = f"computes only {size:,.0f} lanes", "cover more with repeat= or count="
            message = (
                f"each {evidence.run.mnemonics[row]} {does}, so most of its time is start-up and "
                f"latency; {fix}"
            )
            tip = _tip_for_worst("tiny-instructions", gains, message)
            yield tip._replace(gain=min(tip.gain, evidence.headroom))


def _readers(evidence: Evidence) -> list[tuple[str, int, list[int]]]:
    """Each tensor's name and size, and the copies that read it, the most critical first."""
    insns, found = evidence.insns, defaultdict(list)
    for row in evidence.rows((insns["pipe"] == Pipe.MTE2) & (insns["bursts"] > 0)):
        if tensor := evidence.tensor(row):
            found[tensor.name, evidence.run.launch.addresses.size(tensor)].append(row)
    return [
        (name, size, sorted(rows, key=lambda row: -evidence.piped_path[row]))
        for (name, size), rows in found.items()
    ]


def l2_policy(evidence: Evidence) -> Tips:
    insns, chip = evidence.insns, evidence.chip
    streamed: dict[str, list[int]] = {}
    for name, size, rows in _readers(evidence):
        read, bypassed = (int(insns[key][rows].sum()) for key in ("amount", "bypassed_bytes"))
        whole_lines = read >= chip.l2.line * insns["bursts"][rows].sum()
        if not bypassed and read <= size and whole_lines and insns["missed_bytes"][rows].any():
            streamed[name] = rows
        elif bypassed >= 2 * size and size <= chip.l2.size:
            message = (
                f"{name} is read {read / size:.0f} times, each from HBM; "
                "drop l2=bypass, so that L2 keeps it"
            )
            gain = evidence.path[rows, Cause.GM].sum() * (1 - size / bypassed)
            yield Tip("l2-bypass", rows[0], message, gain)
    if streamed:
        yield _bypass_tip(evidence, streamed)


def _bypass_tip(evidence: Evidence, streamed: dict[str, list[int]]) -> Tip:
    """Bypassing spares L2 the fills, and HBM the write-backs of what they push out."""
    insns, chip, loads = evidence.insns, evidence.chip, evidence.loads
    rows = [row for rows in streamed.values() for row in rows]
    spared = min(insns["evicted_bytes"].sum(), insns["amount"][rows].sum(), chip.l2.size)
    hbm = loads["hbm"] - spared * chip.hbm.write_cost / chip.hbm.rate
    l2 = loads["l2"] - insns["l2_cycles"][rows].sum()
    gain = min(max(loads.values()) - max(hbm, l2), evidence.path[:, Cause.GM].sum())
    subject = listed(streamed, "and") + (" are" if len(streamed) > 1 else " is")
    message = f"{subject} read only once, so filling L2 is wasted; add l2=bypass to the loads"
    return Tip("l2-bypass", rows[0], message, gain)


def rereading(evidence: Evidence) -> Tips:
    """One change of tiling helps every tensor, so only the worst tensor gets a tip."""
    if tips := list(_reread_tensors(evidence)):
        yield max(tips, key=lambda tip: tip.gain)


def _reread_tensors(evidence: Evidence) -> Tips:
    insns = evidence.insns
    for name, size, rows in _readers(evidence):
        read, missed = (int(insns[key][rows].sum()) for key in ("amount", "missed_bytes"))
        if read < 2 * size or insns["bypassed_bytes"][rows].any():
            continue
        if missed > 2 * size:
            message = (
                f"{name} comes from HBM {missed / size:.1f} times, as L2 drops it between uses; "
                "order the tiles so that those that share data run together"
            )
            gain = evidence.path[rows, Cause.GM].sum() * (1 - size / missed)
        else:
            message = (
                f"{name} is loaded {read / size:.0f} times over; "
                "keep it on chip longer, or use larger tiles"
            )
            loading = evidence.path[rows][:, [Cause.WORK, Cause.GM]].sum()
            gain = min(
                loading / 2, _lead_of_loads(evidence), evidence.working - evidence.loads["hbm"]
            )
        yield Tip("rereading", rows[0], message, gain)


def _lead_of_loads(evidence: Evidence) -> float:
    """By how much MTE2 is busier than the next pipe."""
    busy = [item for core in evidence.run.cores for item in core.busy_cycles.items()]
    others = max(cycles for pipe, cycles in busy if pipe is not Pipe.MTE2)
    loading = max(cycles for pipe, cycles in busy if pipe is Pipe.MTE2)
    return loading - others


def shared_lines(evidence: Evidence) -> Tips:
    insns = evidence.insns
    met = insns["contended"] / np.maximum(insns["count"], 1)
    # Only the service that is slowed counts: L2's, or HBM's for a copy that bypasses L2.
    service = np.where(insns["bypassed_bytes"] > 0, insns["hbm_cycles"], insns["l2_cycles"])
    extra = met * (evidence.chip.gm.same_line_cost - 1)
    gains = service * extra / (1 + extra) * (met > 0.5)
    if gains.any():
        message = (
            "many cores read the same addresses at the same time; "
            "let each block start at another tile, and wrap round"
        )
        slack = evidence.working - service.sum()
        tip = _tip_for_worst("same-address", gains, message)
        waited = min(evidence.path[:, Cause.GM].sum(), _lead_of_loads(evidence))
        yield tip._replace(gain=min(tip.gain - slack / 2, waited))
