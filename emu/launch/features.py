"""Whether a chip has every instruction, operand, type and path that a kernel uses."""

from collections.abc import Iterator

from ..analysis.kernel import KernelIndex
from ..diag.findings import Finding
from ..errors import LaunchError
from ..isa.chip import Chip
from ..isa.chip_features import Lacks
from ..isa.encoding import Encoded, Value


def check_features(index: KernelIndex, chip: Chip) -> None:
    """Raises LaunchError, with the first use of each thing that the chip lacks."""
    lacks = chip.lacks
    if not (lacks.instructions or lacks.operands or lacks.types or lacks.paths):
        return  # so that a launch on such a chip decodes nothing
    problems: dict[str, Finding] = {}
    for pc, encoded in index.instructions.items():
        what, instead = next(_lacked(encoded, lacks), ("", ""))
        if what and what not in problems:
            fix = f"on {chip.name}, use {instead}" if instead else ""
            message = f"{chip.name} has no {what}"
            problems[what] = Finding.at(index.location(pc), "launch", message, fix=fix)
    if problems:
        raise LaunchError(list(problems.values()))


def _lacked(encoded: Encoded, lacks: Lacks) -> Iterator[tuple[str, str]]:
    """What the instruction needs in vain, and what the chip uses instead; the widest gap first."""
    row, suffixes, values = encoded
    if str(row.path) in lacks.paths:
        yield f"{row.name}: it lacks the path {row.path}", lacks.paths[str(row.path)]
    for name in (row.name, row.spelled(suffixes)):
        if name in lacks.instructions:
            yield name, lacks.instructions[name]
    for element in suffixes:
        if element.name in lacks.types:
            yield f"type {element}", lacks.types[element.name]
    for name, value in values.items():
        key, default = f"{row.name}.{name}", row.operand(name).default
        # Macros pass an operand on even where it has its default.
        is_default = isinstance(default, int) and value == Value(default)
        if key in lacks.operands and not is_default:
            yield f"{row.name} with {name}=", lacks.operands[key]
