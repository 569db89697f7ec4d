"""The commands that show values, memory, code and causes."""

import re
from bisect import bisect_left

from ...host.files import check_writable
from ...isa.elements import F32, S32, S64, TYPES, U8, ElementType
from ...isa.machine import Memory, memory_of
from ...launch.tensor_files import write_tensor
from ...launch.tensors import describe
from ..arrays import Selection
from ..errors import DebuggerError
from ..places import find_code, find_line
from ..words import instruction_text
from .display import Strong, listing, table
from .grids import Grid
from .session import Session
from .values import Format, skipped_note, split_format, value_lines

LIST_LINES, DISASSEMBLED, EXAMINED = 10, 6, 16
MOST_EXAMINED = 1 << 16
_GDB_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}


# ---- Values


def print_(session: Session, text: str) -> None:
    session.show(value_lines(session.snapshot, text, session.width))


def display(session: Session, text: str) -> None:
    for shown in [text] if text else session.displays:
        print_(session, shown)
    if text and text not in session.displays:
        session.displays.append(text)


def undisplay(session: Session, text: str) -> None:
    if text and text not in session.displays:
        raise DebuggerError(f"'{text}' is not displayed; `display` shows what is")
    session.displays = [shown for shown in session.displays if text and shown != text]


def examine(session: Session, text: str) -> None:
    style, text = split_format(text, "xdufbhwg")
    snapshot = session.snapshot
    address = snapshot.expressions.integer(
        snapshot.expressions.parse(text), snapshot, addresses=True
    )
    place = snapshot.launch.addresses.locate(address)
    element = _examined_type(style, place[1] if place else None)
    room = 8 * snapshot.extent(address) // element.bits
    if not room:
        memory = memory_of(address)
        region = "in no memory" if memory is None else f"outside {memory.name}"
        where = place[0] if place else region
        raise DebuggerError(f"cannot read {element} at {address % 2**64:#x}, which is {where}")
    if style.count_ is not None and not 0 < style.count_ <= MOST_EXAMINED:
        raise DebuggerError(f"the count must be in 1..{MOST_EXAMINED}; `dump` saves more")
    count = min(style.count_ or EXAMINED, room)
    selection = Selection.row_major(text, address, element, [count])
    contents = snapshot.read(selection)
    is_typed = place or style.element or any(letter in style.letters for letter in "duf")
    in_hex = "x" in style.letters or not is_typed
    grid = Grid(selection, contents, session.width, whole=True, hexadecimal=in_hex)
    memory = memory_of(address) or Memory.GM
    session.say(f"{count} {element} in {memory.name}" + (f", from {place[0]}" if place else ""))
    session.show(grid.run(lambda at: f"{address + element.bytes_of(at):#x}:"))
    session.show([*grid.legend(), *skipped_note(snapshot, contents)])
    if count < (style.count_ or 0):
        session.say(f"  the {'tensor' if memory == Memory.GM else 'memory'} ends there")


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


def dump(session: Session, text: str) -> None:
    style, text = split_format(text, "r")
    match = re.fullmatch(r"([^\s\[]+(?:\s*\[.*\])?)\s+(\S.*)", text)
    if not match:
        raise DebuggerError("dump takes a buffer or tensor and a file, as in `dump xs xs.npy`")
    snapshot, path = session.snapshot, match[2].strip("\"'")
    selection = session.selection(match[1], raw="r" in style.letters)
    contents = snapshot.read(selection)
    check_writable([path], keep=session.files_read)
    write_tensor(path, selection.name, contents.values)
    session.say(f"Wrote {describe(selection.element, selection.shape)} to {path}")
    session.show(
        [*Grid(selection, contents, 0, whole=True).legend(), *skipped_note(snapshot, contents)]
    )


# ---- Code


def list_(session: Session, text: str) -> None:
    index, stop = session.snapshot.index, session.debugger.stop
    first, _, last = (part.strip() for part in text.partition(","))
    if text or not session.listed:
        file, line = find_line(index, first) if text else (stop.file, stop.line)
        start = line if last else max(1, line - LIST_LINES // 2)
    else:
        file, start = session.listed
    end = session.integer(last) + 1 if last else start + LIST_LINES
    lines = list(listing(index, file, range(start, end), stop, session.width))
    session.show(lines or [f"(no more lines in {file})"])
    session.listed = file, end


def disassemble(session: Session, text: str) -> None:
    snapshot, index = session.snapshot, session.snapshot.index
    pcs = index.pcs
    if text != "all":
        middle = bisect_left(pcs, find_code(index, text)[1][0] if text else snapshot.pc)
        pcs = pcs[max(0, middle - (0 if text else DISASSEMBLED)) : middle + DISASSEMBLED + 1]
    labels = {pc: name for name, pc in index.kernel.labels.items()}
    rows = [
        (
            "=>" if pc == snapshot.pc else "",
            pc,
            index.line_name(pc),
            f"{labels[pc]}:" if pc in labels else "",
            instruction_text(index, pc),
        )
        for pc in pcs
    ]
    session.show(Strong(line) if line.startswith("=>") else line for line in table(rows))


def backtrace(session: Session, _: str) -> None:
    rows = [
        (f"#{number}", f"{f.file}:{f.line}", f"in macro {f.name}" if f.is_macro else f"in {f.name}")
        for number, f in enumerate(session.debugger.frames)
    ]
    session.show(table(rows))


# ---- Causes


def who(session: Session, text: str) -> None:
    debugger, snapshot = session.debugger, session.snapshot
    site, tense = debugger.who(text), "was last written"
    is_tensor = session.selection(text).memory == Memory.GM
    if not site and is_tensor:
        site = debugger.who(text, at_end=True)
        tense = "is not written yet; in the end it is written"
    if not site:
        session.say(f"{text} {'is never written' if is_tensor else 'has not been written yet'}")
        return
    session.writer = site
    place = f"{site.file}:{site.line}"
    if snapshot.launch.blocks > 1 or snapshot.launch.cores > 1:
        place += f", core {site.core}, block {site.block}"
    source = snapshot.index.text(site.file, site.line).strip() or site.instruction
    session.show([f"{text} {tense} by {place}", f"  {site.line:4}  {source}"])
    session.say("  `goto writer` goes there")


def why(session: Session, text: str) -> None:
    snapshot = session.snapshot
    pipes = [text] if text else [str(pipe) for pipe in snapshot.wait_graph.waits]
    told: set[str] = set()
    # The longest chain first, since the others are often parts of it.
    for chain in sorted(map(session.debugger.why, pipes), key=len, reverse=True):
        if chain[0] not in told:
            end = next((at + 1 for at, link in enumerate(chain) if link in told), len(chain))
            session.show([chain[0], *(f"  {link}" for link in chain[1:end])])
            told.update(chain)
    if not pipes:
        hint = " once all has settled; `tick 0` shows what is in flight"
        session.say(f"No pipe is waiting{hint if snapshot.settled else ''}")
