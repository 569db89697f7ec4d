"""The places that a user names: LINE, FILE:LINE, LABEL and *PC."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePath

from ..analysis.kernel import KernelIndex
from ..diag.location import Location, Origin
from .errors import DebuggerError, unknown


def find_line(index: KernelIndex, place: str, origins: bool = False) -> tuple[str, int]:
    """A bare LINE is one of the kernel's own file. With `origins`, FILE may be one of a `.loc`."""
    kernel = index.kernel
    if (pc := _exact_pc(index, place)) is not None:
        location = index.statement(pc)
        return location.file, location.line
    name, _, number = place.rpartition(":")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise unknown("label", place, kernel.labels, "give LINE, FILE:LINE or LABEL")
    files = dict.fromkeys(index.files)
    if origins:
        files |= dict.fromkeys(at.origin.file for at in kernel.locations.values() if at.origin)
    file = _find_file(files, name) if name else kernel.location.file
    count = len(index.files.get(file, []))
    if count and not 0 < int(number) <= count:
        raise DebuggerError(f"{file} has lines 1..{count}, and no line {int(number)}")
    return file, int(number)


def find_code(index: KernelIndex, place: str) -> tuple[Location, list[int]]:
    """The first line with code at or after a place, and each pc at which that line starts."""
    kernel = index.kernel
    if (exact := _exact_pc(index, place)) is not None:
        return index.statement(exact), [exact]
    file, line = find_line(index, place, origins=True)
    starts: dict[int, list[int]] = {}
    for pc, begun in _beginnings(index):
        if begun.file == file and begun.line >= line:
            starts.setdefault(begun.line, []).append(pc)
    if not starts:
        raise DebuggerError(f"kernel {kernel.name} has no instruction at or after {file}:{line}")
    return Location(file, min(starts)), starts[min(starts)]


def _beginnings(index: KernelIndex) -> Iterator[tuple[int, Location | Origin]]:
    """Each line that begins at each pc: the calls of macros, the instruction's own, its origin."""
    previous = None
    for pc in index.pcs:
        if pc in index.kernel.continuations:
            continue
        location = index.location(pc)
        chain = location.chain
        yield from ((pc, begun) for begun in chain[chain.index(index.statement(pc)) :])
        origin = location.origin and replace(location.origin, column=0)
        if origin and origin != previous:
            yield pc, origin
        previous = origin


def _exact_pc(index: KernelIndex, place: str) -> int | None:
    """Of a LABEL or a *PC."""
    if not place.startswith("*"):
        return index.kernel.labels.get(place)
    pcs = {f"*{pc}": pc for pc in index.instructions}
    if place not in pcs:
        raise DebuggerError(f"no instruction starts at pc {place[1:]}; see `disassemble all`")
    return pcs[place]


def _find_file(files: Collection[str], name: str) -> str:
    if name in files:
        return name
    parts = PurePath(name).parts
    matches = [file for file in files if PurePath(file).parts[-len(parts) :] == parts]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DebuggerError(f"'{name}' could be {' or '.join(matches)}")
    names = [PurePath(file).name for file in files]
    raise unknown("source file", name, names, f"the kernel comes from {', '.join(names)}")
