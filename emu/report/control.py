"""Faults of the program's course: bad operands and instructions, traps and endless loops."""

from ..diag.findings import Finding
from ..diag.spelling import listed
from ..engine.records import EndlessLoop, RawFinding, Reason
from ..isa.machine import Pipe
from ..isa.operands import find_problems
from ..isa.table.sync import CROSS_MODES
from .context import Context


def bad_operand(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    row, suffixes, operands = context.index.instruction(pc)
    if raw.reason == Reason.ZERO_DIVISOR:
        register = operands["b"].register
        cause = f": {context.index.register_names(pc)[register]} is 0" if register else ""
        return context.describe(raw, f"{row.name} divides by zero{cause}")
    if raw.reason == Reason.COUNTER_FULL:
        return context.describe(
            raw,
            f"cross-core counter {raw.flag.id} would pass 15, the most that it holds",
            fix="let the receiver signal back, so that the sender cannot run this far ahead",
        )
    values = context.operand_values(raw)
    problem, *_ = find_problems(row, suffixes, values, values)
    value, fix = operands.get(problem.operand), ""
    if problem.operand == "repeat" and any(o.name == "count" for o in row.operands):
        fix = "give count=, the lanes in all, which has no such limit"
    elif value and value.register:
        fix = f"{problem.operand} comes from {context.index.register_names(pc)[value.register]}"
    return context.describe(raw, f"{row.spelled(suffixes)}: {problem.message}", fix=fix)


def bad_instruction(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    if raw.reason == Reason.PAST_THE_END:
        message, fix = "the kernel runs off the end of its code", "end every path with halt"
    elif raw.reason == Reason.NOT_ON_THIS_CORE:
        message, fix = _not_on_this_core(raw, context)
    elif raw.reason != Reason.BAD_TARGET:
        word = context.index.words[pc]
        message = f"the word {word:#010x} at byte {4 * pc} of the code starts no valid instruction"
        fix = "the binary is damaged or from a newer version; assemble it again"
    elif context.index.instruction(pc).row.name == "ret":
        message = f"ret to {raw.address:#x}, which is no return address"
        fix = "reach this code with call, and save ra on the stack around a nested call"
    else:
        message, fix = "this jumps to where no instruction starts", ""
    return context.describe(raw, message, fix=fix)


def _not_on_this_core(raw: RawFinding, context: Context) -> tuple[str, str]:
    row, _, operands = context.index.instruction(raw.site.pc)
    has_vector = context.machine.view_core(raw.site.core).has(Pipe.V)
    this, other = ("vector", "cube") if has_vector else ("cube", "vector")
    if row.handler:
        what = row.name
    elif "mode" in operands and operands["mode"].offset:
        what = f"{row.name} with this pipe in mode {CROSS_MODES.words[operands['mode'].offset]}"
    else:
        what = f"a pipe that this {row.name} names"
    fix = row.instead or f"move it under .entry {other}, and end the code before it with halt"
    return f"a {this} core does not have {what}", fix


def trap(raw: RawFinding, context: Context) -> Finding:
    text = context.index.string(raw.site.pc, "message")
    return context.describe(raw, text or "the kernel reached a trap")


def _endless(loop: EndlessLoop, raw: RawFinding, context: Context) -> Finding:
    index, flow = context.index, context.index.flow
    jumps = {pc: flow.target(pc) for pc in loop.pcs if flow.name(pc) != "call"}
    backward = {pc: pc - to for pc, to in jumps.items() if to in loop.pcs and to <= pc}
    latch = max(backward, key=backward.__getitem__, default=loop.pc)
    names = index.register_names(loop.pc)
    values = [f"{names[number]} = {value}" for number, value in loop.registers.items()]
    message = "this loop never ends: nothing that its branches test can change"
    if values:
        message = f"this loop never ends: it keeps coming back with {listed(values, 'and')}"
    notes = [context.note(pc, "nothing writes what this loads") for pc in loop.loads[:3]]
    notes.append(context.note(min(loop.pcs), "the loop starts here"))
    site = raw.site._replace(pc=latch, core=loop.core, block=loop.block, passes=0)
    fix = "change what the branch tests inside the loop; `.for` keeps the counter for you"
    return context.describe(raw._replace(site=site), message, *notes, fix=fix)


def timeout(raw: RawFinding, context: Context) -> Finding:
    if context.machine.endless_loop:
        return _endless(context.machine.endless_loop, raw, context)
    pc = raw.site.pc
    innermost_first = [loop for loop in reversed(context.index.flow.loops) if loop.holds(pc)]
    where = "it is in the loop that this jump closes"
    notes = [context.note(loop.latch, where) for loop in innermost_first[:4]]
    limit = context.launch.options.max_cycles
    return context.describe(
        raw,
        f"still running here after {limit:,} cycles",
        *notes,
        fix="check that the loop's counter reaches its end, or raise --max-cycles",
    )
