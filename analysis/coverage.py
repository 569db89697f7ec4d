"""The source lines that a run never came to, of which the checks can say nothing."""

from collections import defaultdict
from itertools import groupby
from typing import TypedDict

from .kernel import KernelIndex

# A kernel uses only some branches of the shipped macros, and that is no concern of its author.
_LIBRARY = "programs/include/"


class LineRange(TypedDict):
    file: str
    first_line: int
    last_line: int


def unreached_lines(index: KernelIndex, reached: bytes) -> list[LineRange]:
    """`reached` has a byte for each pc. A line counts as reached if any of its instructions is.

    A `trap` is meant not to run, so it is left out.
    """
    locations = index.kernel.locations
    if all(reached[pc] for pc in locations):
        return []
    ran: dict[str, dict[int, bool]] = defaultdict(dict)
    for pc, location in locations.items():
        if reached[pc] or index.mnemonic(pc) != "trap":
            for file, line, *_ in location.chain:
                ran[file][line] = ran[file].get(line, False) or bool(reached[pc])
    ranges = []
    for file, lines in ran.items():
        for was_reached, group in groupby(sorted(lines), lines.__getitem__):
            if not was_reached and _LIBRARY not in file:
                numbers = list(group)
                ranges.append(LineRange(file=file, first_line=numbers[0], last_line=numbers[-1]))
    return ranges


def describe_lines(ranges: list[LineRange], most: int = 12) -> str:
    """As in "add.s:12-15, 20"."""
    parts, previous = [], None
    for each in ranges[:most]:
        file, first, last = each["file"], each["first_line"], each["last_line"]
        numbers = str(first) if first == last else f"{first}-{last}"
        parts.append(numbers if file == previous else f"{file}:{numbers}")
        previous = file
    if len(ranges) > most:
        parts.append(f"and {len(ranges) - most} more")
    return ", ".join(parts)
