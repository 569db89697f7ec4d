"""The places that a user names: LINE, FILE:LINE, LABEL and *PC."""

from pathlib import PurePath

from ..analysis.kernel import KernelIndex
from ..diag.location import Location
from .errors import DebuggerError, unknown


def find_line(index: KernelIndex, place: str) -> tuple[str, int]:
    """A bare LINE is one of the kernel's own file."""
    kernel = index.kernel
    if (pc := _exact_pc(index, place)) is not None:
        location = index.statement(pc)
        return location.file, location.line
    name, _, number = place.rpartition(":")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise unknown("label", place, kernel.labels, "give LINE, FILE:LINE or LABEL")
    file = _find_file(index, name) if name else kernel.location.file
    count = len(index.files.get(file, []))
    if count and not 0 < int(number) <= count:
        raise DebuggerError(f"{file} has lines 1..{count}, and no line {int(number)}")
    return file, int(number)


def find_code(index: KernelIndex, place: str) -> tuple[Location, list[int]]:
    """The first line with code at or after a place, and each pc at which that line starts."""
    kernel = index.kernel
    if (exact := _exact_pc(index, place)) is not None:
        return index.statement(exact), [exact]
    file, line = find_line(index, place)
    starts: dict[int, list[int]] = {}
    for pc in index.pcs:
        chain = index.location(pc).chain
        for begun in chain[chain.index(index.statement(pc)) :]:
            if begun.file == file and begun.line >= line:
                starts.setdefault(begun.line, []).append(pc)
    if not starts:
        raise DebuggerError(f"kernel {kernel.name} has no instruction at or after {file}:{line}")
    return Location(file, min(starts)), starts[min(starts)]


def _exact_pc(index: KernelIndex, place: str) -> int | None:
    """Of a LABEL or a *PC."""
    if not place.startswith("*"):
        return index.kernel.labels.get(place)
    pcs = {f"*{pc}": pc for pc in index.instructions}
    if place not in pcs:
        raise DebuggerError(f"no instruction starts at pc {place[1:]}; see `disassemble all`")
    return pcs[place]


def _find_file(index: KernelIndex, name: str) -> str:
    if name in index.files:
        return name
    parts = PurePath(name).parts
    matches = [file for file in index.files if PurePath(file).parts[-len(parts) :] == parts]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DebuggerError(f"'{name}' could be {' or '.join(matches)}")
    names = [PurePath(file).name for file in index.files]
    raise unknown("source file", name, names, f"the kernel comes from {', '.join(names)}")
