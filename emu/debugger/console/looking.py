"""The commands that show values, memory, code and causes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...asm.disassembler import format_instruction
from ...diag.spelling import listed
from ...host.files import check_writable
from ...isa.elements import F32, S32, S64, TYPES, U8, ElementType, from_bits
from ...isa.machine import Memory, memory_of
from ...launch.tensor_files import write_tensor
from ...launch.tensors import describe
from .. import waits
from ..arrays import Contents, Selection
from ..debugger import Site
from ..errors import DebuggerError
from ..scope import parse
from ..source import callers_of
from ..view import View
from ..words import address_name, element_text, locate, marked_element
from .display import Strong, listing, table
from .grids import Grid

if TYPE_CHECKING:
    from .shell import Shell

LIST_LINES, DISASSEMBLED, EXAMINED = 10, 6, 16
MOST_EXAMINED = 1 << 16
_GDB_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}


class Format(NamedTuple):
    """What follows the slash of print/x or x/8f16."""

    count_: int | None = None
    element: ElementType | None = None
    letters: str = ""


def split_format(text: str, letters: str) -> tuple[Format, str]:
    if not text.startswith("/"):
        return Format(), text
    word, _, rest = text[1:].partition(" ")
    pattern = f"([0-9]{{1,9}})?([{letters}]*?)({'|'.join(TYPES)})?([{letters}]*)"
    if not (match := re.fullmatch(pattern, word.lower())):
        raise DebuggerError(f"/{word} is not a format: use a type such as f16, {listed(letters)}")
    count, before, name, after = match.groups()
    return Format(int(count) if count else None, TYPES.get(name), before + after), rest.strip()


# ---- Values


def print_(shell: "Shell", text: str) -> None:
    shell.show(value_lines(shell, text))


def value_lines(shell: "Shell", text: str) -> Iterator[str]:
    style, text = split_format(text, "xdra")
    view, expression = shell.view, parse(text)
    if not view.scope.is_array(expression):
        value = view.scope.number(view.scope.bind(expression), view)
        yield f"{text} = {_number(view, value, style)}"
        return
    selection = view.scope.selection(expression, view, raw="r" in style.letters)
    if style.element and style.element != selection.element:
        raise DebuggerError(f"{selection.name} holds {selection.element}; `x` reads any type")
    contents = view.read(selection)
    grid = Grid(selection, contents, shell.width, "a" in style.letters, "x" in style.letters)
    if selection.shape:
        yield f"{text} = {_array_type(selection)}"
        yield from grid.lines()
    elif grid.hexadecimal and not contents.undefined:
        yield f"{text} = 0x{grid.cell(()).strip()}"
    else:
        yield f"{text} = {marked_element(contents, selection.element)}"
    yield from _skipped_note(view, contents)


def _skipped_note(view: View, contents: Contents) -> Iterator[str]:
    if view.launch.options.timing_only and contents.undefined.any():
        yield "  (a timing-only run computes no data)"


def _number(view: View, value: float, style: Format) -> str:
    if not isinstance(value, int):
        return repr(value)
    if style.element:
        return element_text(from_bits(value, style.element), style.element)
    name = address_name(view.launch, value)
    return (hex(value % 2**64) if "x" in style.letters else str(value)) + f" <{name}>" * bool(name)


def _array_type(selection: Selection) -> str:
    layout = {"nd": "", "raw": ", as stored"}.get(selection.layout, f", layout {selection.layout}")
    memory = selection.memory.name if selection.memory is not None else ""
    return f"{describe(selection.element, selection.shape)} in {memory}{layout}"


def display(shell: "Shell", text: str) -> None:
    for shown in [text] if text else shell.displays:
        print_(shell, shown)
    if text and text not in shell.displays:
        shell.displays.append(text)


def undisplay(shell: "Shell", text: str) -> None:
    if text and text not in shell.displays:
        raise DebuggerError(f"'{text}' is not displayed; `display` shows what is")
    shell.displays = [shown for shown in shell.displays if text and shown != text]


def examine(shell: "Shell", text: str) -> None:
    style, text = split_format(text, "xdufbhwg")
    view = shell.view
    address = view.scope.integer(view.scope.bind(parse(text)), view, addresses=True)
    place = locate(view.launch, address)
    element = _examined_type(style, place[1] if place else None)
    room = view.extent(address) // element.size
    if not room:
        memory = memory_of(address)
        where = (
            place[0] if place else "in no memory" if memory is None else f"outside {memory.name}"
        )
        raise DebuggerError(f"cannot read {element} at {address % 2**64:#x}, which is {where}")
    if style.count_ is not None and not 0 < style.count_ <= MOST_EXAMINED:
        raise DebuggerError(f"the count must be in 1..{MOST_EXAMINED}; `dump` saves more")
    count = min(style.count_ or EXAMINED, room)
    selection = Selection.row_major(text, address, element, [count])
    contents = view.read(selection)
    in_hex = "x" in style.letters or not (place or style.element or set("duf") & set(style.letters))
    grid = Grid(selection, contents, shell.width, whole=True, hexadecimal=in_hex)
    memory = memory_of(address) or Memory.GM
    shell.say(f"{count} {element} in {memory.name}" + (f", from {place[0]}" if place else ""))
    shell.show(grid.run(lambda at: f"{address + at * element.size:#x}:"))
    shell.show([*grid.legend(), *_skipped_note(view, contents)])
    if count < (style.count_ or 0):
        shell.say(f"  the {'tensor' if memory == Memory.GM else 'memory'} ends there")


def _examined_type(style: Format, found: ElementType | None) -> ElementType:
    """The type given, or what gdb's letters ask for, or that of the buffer, or else bytes."""
    sizes = [_GDB_SIZES[letter] for letter in style.letters if letter in _GDB_SIZES]
    kinds = [{"d": "s", "u": "u", "f": "f"}[c] for c in style.letters if c in "duf"]
    if style.element or not (sizes or kinds):
        return style.element or found or U8
    size = sizes[0] if sizes else (found or (F32 if kinds == ["f"] else S32)).size
    name = f"{kinds[0] if kinds else 'u'}{8 * size}"
    if name not in TYPES:
        raise DebuggerError(f"there is no type {name}; name one, as in x/8f16 or x/4{S64}")
    return TYPES[name]


def dump(shell: "Shell", text: str) -> None:
    style, text = split_format(text, "r")
    match = re.fullmatch(r"([^\s\[]+(?:\s*\[.*\])?)\s+(\S.*)", text)
    if not match:
        raise DebuggerError("dump takes a buffer or tensor and a file, as in `dump xs xs.npy`")
    view, path = shell.view, match[2].strip("\"'")
    selection = view.scope.selection(parse(match[1]), view, raw="r" in style.letters)
    contents = view.read(selection)
    check_writable([path], keep=[shell.file])
    write_tensor(path, selection.name, contents.values)
    shell.say(f"Wrote {describe(selection.element, selection.shape)} to {path}")
    shell.show([*Grid(selection, contents, 0, whole=True).legend(), *_skipped_note(view, contents)])


# ---- Code


def list_(shell: "Shell", text: str) -> None:
    source, stop = shell.view.source, shell.debugger.stop
    first, _, last = (part.strip() for part in text.partition(","))
    if text or not shell.listed:
        file, line = (
            source.find_line(first, source.kernel.location.file) if text else (stop.file, stop.line)
        )
        start = line if last else max(1, line - LIST_LINES // 2)
    else:
        file, start = shell.listed
    end = shell.integer(last) + 1 if last else start + LIST_LINES
    lines = list(listing(source, file, range(start, end), stop, shell.width))
    shell.show(lines or [f"(no more lines in {file})"])
    shell.listed = file, end


def disassemble(shell: "Shell", text: str) -> None:
    view, source = shell.view, shell.view.source
    pcs = source.pcs
    if text != "all":
        middle = bisect_left(pcs, source.find_code(text)[1][0] if text else view.pc)
        pcs = pcs[max(0, middle - (0 if text else DISASSEMBLED)) : middle + DISASSEMBLED + 1]
    labels = {pc: name for name, pc in source.kernel.labels.items()}
    rows = [
        (
            "=>" * (pc == view.pc),
            pc,
            source.line_name(pc),
            f"{labels[pc]}:" if pc in labels else "",
            format_instruction(source.kernel, pc),
        )
        for pc in pcs
    ]
    shell.show(Strong(line) if line.startswith("=>") else line for line in table(rows))


def backtrace(shell: "Shell", _: str) -> None:
    view, source = shell.view, shell.view.source
    calls = view.calls()
    labels = {pc: name for name, pc in source.kernel.labels.items()}
    targets = [pc + call.operands["label"].offset for pc in calls if (call := source.decode(pc))]
    routines = [*(labels.get(pc, f"pc {pc}") for pc in targets), source.kernel.name]
    frames = [
        (f"{place.file}:{place.line}", f"in macro {place.macro}" if place.caller else f"in {name}")
        for pc, name in zip([view.pc, *calls], routines, strict=True)
        for place in callers_of(source.location(pc))
    ]
    shell.show(table([(f"#{number}", *frame) for number, frame in enumerate(frames)]))


# ---- Causes


def who(shell: "Shell", text: str) -> None:
    debugger, view = shell.debugger, shell.view
    site, tense = debugger.who(text), "was last written"
    is_tensor = view.scope.selection(parse(text), view).memory == Memory.GM
    if not site and is_tensor:
        site, tense = (
            debugger.who(text, at_end=True),
            "is not written yet; in the end it is written",
        )
    if not site:
        shell.say(f"{text} is never written" if is_tensor else f"{text} has not been written yet")
        return
    shell.writer = site
    shell.say(f"{text} {tense} by {site_name(view, site)}")
    shell.say(
        f"  {site.line:4}  {view.source.text(site.file, site.line).strip() or site.instruction}"
    )
    shell.say("  `goto writer` goes there")


def site_name(view: View, site: Site) -> str:
    place = f"{site.file}:{site.line}"
    return place + f", core {site.core}, block {site.block}" * (
        view.launch.blocks > 1 or view.launch.cores > 1
    )


def why(shell: "Shell", text: str) -> None:
    view = shell.view
    pipes = [text] if text else [str(pipe) for pipe in view.pipes if waits.is_waiting(view, pipe)]
    told: set[str] = set()
    # The longest chain first, since the others are often parts of it.
    for chain in sorted(map(shell.debugger.why, pipes), key=len, reverse=True):
        if chain[0] not in told:
            end = next((at + 1 for at, link in enumerate(chain) if link in told), len(chain))
            shell.show([chain[0], *(f"  {link}" for link in chain[1:end])])
            told.update(chain)
    if not pipes:
        hint = " once all has settled; `tick 0` shows what is in flight" * view.settled
        shell.say(f"No pipe is waiting{hint}")
