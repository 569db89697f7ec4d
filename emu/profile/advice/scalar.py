"""A scalar unit that cannot keep up."""

from ...diag.spelling import counted
from ...engine.profiler import Cause
from ...isa.instruction import Cost
from .evidence import Evidence, Tip, Tips

DOMINANT = 0.25  # of the cycles between launch and end


def scalar_bound(evidence: Evidence) -> Tips:
    cycles = evidence.path[:, Cause.SCALAR]
    if cycles.sum() <= DOMINANT * evidence.working:
        return
    row = int(cycles.argmax())
    instruction = evidence.run.table_rows[row]
    if instruction and instruction.cost is Cost.DIV:
        cost = f"{instruction.name} takes {evidence.chip.scalar.div} cycles"
        fix = f"{cost}, so move it out of the loop"
        if instruction.variants == ((),):  # an integer division has no type suffix
            fix += ", or use a shift or a mask"
    elif evidence.run.mnemonics[row] in ("ld", "st") or not evidence.insns["amount"].any():
        fix = "copy the data to UB, and work on it with vector instructions"
        if evidence.run.on_cube_core[row]:
            fix = "a cube core has no UB, so let the host or a vector core prepare these values"
    else:
        fix = "hoist address arithmetic out of the loop, and give each pass more work"
    share = cycles.sum() / evidence.run.cycles
    message = f"scalar code is {share:.0%} of the critical path, and this line the most; {fix}"
    yield Tip("scalar-bound", row, message, cycles.sum())


def cache_misses(evidence: Evidence) -> Tips:
    run, icache = evidence.run, evidence.chip.icache
    fetching, size = evidence.path[:, Cause.ICACHE], len(run.launch.kernel.code)
    problem = (
        f"the code takes {counted(size, 'byte')}, but the I-cache holds {icache.size:,}"
        if size > icache.size
        else f"fetching {counted(size, 'byte')} of code outlasts running it"
    )
    message = f"{problem}; unroll less, and use a loop or a call for what repeats"
    # The first miss cannot be avoided.
    yield Tip("icache", int(fetching.argmax()), message, fetching.sum() - icache.miss_cycles)

    loading = evidence.path[:, Cause.DCACHE]
    row, dcache = int(loading.argmax()), run.chip.dcache
    fix = "fetch the data with one copy_gm_to_ub, and load it from UB"
    if run.on_cube_core[row]:
        fix = (
            "a cube core has no UB, so store the values that a block reads side by side in GM, "
            f"where one miss brings in {dcache.line} bytes of them"
        )
    message = f"scalar accesses miss the D-cache; {fix}"
    yield Tip("dcache", row, message, loading.sum() - dcache.miss_cycles)
