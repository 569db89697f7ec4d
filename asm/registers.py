"""Gives registers to the `.reg` names of a kernel.

A scope's names hold their registers from its first instruction to its last, so expansions that
follow one another share registers, and those that nest do not.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..isa.machine import REGISTERS
from .draft import Draft, NamedRegister
from .instructions import Resolved
from .symbols import Scope

FIRST_FREE = 3


def allocate(draft: Draft, instructions: Mapping[int, Resolved]) -> None:
    """`instructions` are by their position in the draft."""
    operands = (value for each in instructions.values() for value in each.operands.values())
    used = {value.register.number for value in operands if value.register}
    used |= {named.register.number for named in draft.registers}
    free = [number for number in range(FIRST_FREE, REGISTERS) if number not in used]
    lasting = _calling_out(draft, instructions)
    owned: dict[Scope, list[NamedRegister]] = defaultdict(list)
    for named in draft.registers:
        if not named.pinned:
            owned[draft.scope if named.scope in lasting else named.scope].append(named)
    for scope, names in owned.items():
        held = sum(len(owned.get(outer, ())) for outer in _outwards(scope.outer))
        for index, named in enumerate(names, held):
            if index == len(free):
                raise named.scope.error(
                    named.name,
                    f"no register is left for {named.name.text}: {len(free)} names are in use "
                    f"here, and the kernel uses {REGISTERS - FIRST_FREE - len(free)} more of "
                    f"x{FIRST_FREE}..x{REGISTERS - 1} by number",
                    "reuse a name, or move names into a macro, whose registers are free after it",
                )
            if index < len(free):
                named.register.number = free[index]


def _outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope:
        yield scope
        scope = scope.outer


def _calling_out(draft: Draft, instructions: Mapping[int, Resolved]) -> set[Scope]:
    """The scopes that call a subroutine, whose own macros must leave their registers alone."""
    scopes: set[Scope] = set()
    for position, instruction in instructions.items():
        if instruction.row.name == "call" and instruction.target:
            around = set(_outwards(instruction.target.scope))
            scopes.update(set(_outwards(draft.instructions[position].scope)) - around)
    return scopes
