"""Finishes a kernel: resolves its instructions, lays them out and encodes them."""

import struct
from collections.abc import Sequence
from itertools import accumulate, count, islice

from ..isa.binary import MAX_CODE_WORDS, Kernel, RegisterName
from ..isa.encoding import Encoded, Value, encode
from .diagnostics import Diagnostics
from .draft import Draft, UniqueNames
from .evaluator import Evaluator
from .instructions import Resolved, Resolver
from .registers import allocate
from .symbols import Affine, Parameter, Scope

_EXACT_PASSES = 8
_MOST_CONSTANTS = 2048


def finish(draft: Draft, evaluator: Evaluator, diagnostics: Diagnostics) -> Kernel:
    """The kernel is complete only if nothing has been reported."""
    for work in draft.later:
        with diagnostics:
            work()
    if len(draft.entries) == 1:
        [(core, entry)] = draft.entries.items()
        message = f"a kernel with .entry {core} needs the other .entry too"
        fix = "a kernel for one kind of core needs neither"
        diagnostics.report(entry.scope.error(entry.name, message, fix))
    resolver = Resolver(draft.kernel, evaluator, diagnostics)
    resolved: dict[int, Resolved] = {}
    for position, written in enumerate(draft.instructions):
        with diagnostics:
            if instruction := resolver.resolve(written):
                resolved[position] = instruction
    with diagnostics:
        allocate(draft, resolved)
        if not diagnostics:
            _emit(draft, list(resolved.values()))
    return draft.kernel


def _emit(draft: Draft, instructions: Sequence[Resolved]) -> None:
    kernel = draft.kernel
    code = _encode(instructions)
    pcs = [0, *accumulate(map(len, code))]
    if pcs[-1] >= MAX_CODE_WORDS:
        message = f"the kernel's code is past the limit of {MAX_CODE_WORDS:,} words"
        raise draft.scope.error(draft.name, message)
    kernel.code = struct.pack(f"<{pcs[-1]}I", *(word for words in code for word in words))
    kernel.locations = {pc: each.location for pc, each in zip(pcs, instructions, strict=False)}
    unique = UniqueNames(draft.scope, set(draft.scope.labels))
    kernel.labels = {unique.of(name, scope): pcs[at] for name, scope, at in draft.labels}
    kernel.constants = _constants(draft.scope)
    kernel.entries = {core: pcs[entry.position] for core, entry in draft.entries.items()}
    kernel.registers = [
        RegisterName(name.text, register.number or 0, pcs[scope.start], pcs[scope.end])
        for name, scope, register, _ in sorted(
            draft.registers, key=lambda n: (n.scope.start, -n.scope.end)
        )
    ]


def _constants(scope: Scope) -> dict[str, float]:
    """The named numbers that a kernel sees, for the debugger."""
    names = (name for each in scope.chain() for name in each.names)
    symbols = ((name, scope.find(name)) for name in islice(names, _MOST_CONSTANTS))
    values = ((name, s.get()) for name, s in symbols if s and not isinstance(s, Parameter))
    return {name: value for name, value in values if isinstance(value, int | float)}


def _encode(instructions: Sequence[Resolved]) -> list[list[int]]:
    """Branches start short, and those that do not reach grow until none has to."""
    code = [encode(_encoded(each)) for each in instructions]
    targets = {at: each.target.position for at, each in enumerate(instructions) if each.target}
    far: set[int] = set()
    for attempt in count():
        if attempt == _EXACT_PASSES:  # each growth is causing another: settle it at once
            far.update(targets)
        pcs = [0, *accumulate(map(len, code))]
        settled = True
        for at, target in targets.items():
            branch = _encoded(instructions[at])
            branch.operands["label"] = Value(pcs[target] - pcs[at])
            words = encode(branch, at in far)
            if len(words) != len(code[at]):
                far.add(at)
                settled = False
            code[at] = words
        if settled:
            break
    return code


def _encoded(instruction: Resolved) -> Encoded:
    operands = {name: _value(value) for name, value in instruction.operands.items()}
    return Encoded(instruction.row, instruction.suffixes, operands)


def _value(operand: Affine) -> Value:
    number = (operand.register and operand.register.number) or 0
    return Value(operand.offset, number, operand.scale if number else 1, operand.buffer)
