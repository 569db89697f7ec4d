"""The one table of commands, which drives dispatch, abbreviations, help and completion."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from ...diag.spelling import listed
from ..debugger import Debugger
from ..errors import DebuggerError, unknown
from . import ahead, info, looking, moving
from .display import Strong
from .session import Session


class Command(NamedTuple):
    usage: str  # its name, then its arguments; those not in [ ] are required
    aliases: str
    run: moving.Handler
    summary: str
    details: str = ""
    completes: Literal["", "names", "places", "pipes", "goto", "topics", "commands"] = ""
    repeats: bool = False  # on Enter
    formats: bool = False  # it takes letters after a slash, though no argument

    @property
    def name(self) -> str:
        return self.usage.split()[0]

    def check(self, arguments: str) -> None:
        wanted = self.usage.split()[1:]
        if arguments and not wanted and not self.formats:
            raise DebuggerError(f"{self.name} takes no arguments")
        if not arguments and wanted and not wanted[0].startswith("["):
            raise DebuggerError(f"usage: {self.usage}")


def expand(
    word: str, what: str, names: Iterable[str], synonyms: Mapping[str, str], hint: str
) -> str:
    """The name that a word is, or is a synonym of, or is the start of."""
    known = list(names)
    if word in known or word in synonyms:
        return synonyms.get(word, word)
    matches = [name for name in known if name.startswith(word)]
    if len(matches) > 1:
        raise DebuggerError(f"'{word}' could be {listed(matches)}")
    if not matches:
        raise unknown(what, word, known, hint)
    return matches[0]


def find_command(word: str) -> Command:
    return COMMANDS[expand(word.lower(), "command", COMMANDS, _ALIASES, "try `help`")]


def _info(session: Session, text: str) -> None:
    hint = f"choose from {', '.join(info.TOPICS)}"
    topic = expand(text.lower(), "topic", info.TOPICS, info.SYNONYMS, hint)
    session.show(info.TOPICS[topic](session))


def _help(session: Session, text: str) -> None:
    if text:
        command = find_command(text.split()[0])
        also = f"  (also {command.aliases})" if command.aliases else ""
        session.say(Strong(command.usage + also))
        prose = f"{command.summary[0].upper()}{command.summary[1:]}. {command.details}"
        session.show(textwrap.wrap(prose, min(session.width, 80) - 1, break_on_hyphens=False))
        return
    for title, commands in GROUPS.items():
        session.say(Strong(title))
        for command in commands:
            session.say(f"  {command.usage:25}{command.aliases:5}{command.summary}")
    session.say("`help COMMAND` says more. Enter repeats a motion, and Ctrl-C interrupts one.")


GROUPS = {
    "Stopping": (
        Command(
            "break [PLACE] [if EXPR]",
            "b",
            moving.break_,
            "stop at a LINE, FILE:LINE or LABEL",
            "Any core stops there, before it dispatches the line. A condition may use "
            "registers, block_idx, core_id, cycle and elements, as in `break 20 if left < 100` "
            "or `break loop if xs[0] > 1.5`.",
            "places",
        ),
        Command(
            "watch WHAT [if EXPR]",
            "w",
            moving.watch,
            "stop after a register or slice is written",
            "As in `watch left` or `watch xs[0:16]`. A register must change, while any write "
            "to a slice counts. Registers and buffers are those of the selected core.",
            "names",
        ),
        Command("delete [N...]", "d", moving.delete, "remove breakpoints, or all of them"),
        Command("disable [N...]", "dis", moving.enabler(False), "turn breakpoints off"),
        Command("enable [N...]", "", moving.enabler(True), "turn them on again"),
    ),
    "Moving by instruction, to a settled state": (
        Command(
            "step [N]",
            "s",
            moving.counted(Debugger.step),
            "run one instruction, or N",
            "It follows the selected core, into macros and calls.",
            repeats=True,
        ),
        Command(
            "next [N]",
            "n",
            moving.counted(Debugger.next),
            "run one line, with its calls and macros",
            repeats=True,
        ),
        Command(
            "finish",
            "fin",
            moving.plain(Debugger.finish),
            "run to the end of this call or macro",
            repeats=True,
        ),
        Command(
            "until PLACE",
            "u",
            moving.until,
            "run until this core is at a line or label",
            completes="places",
            repeats=True,
        ),
        Command(
            "continue",
            "c",
            moving.plain(Debugger.resume),
            "run to a breakpoint, a finding or the end",
            repeats=True,
        ),
        Command("run", "r", moving.plain(Debugger.run), "start again, and continue"),
        Command(
            "reverse-step [N]",
            "rs",
            moving.counted(Debugger.reverse_step),
            "go back one instruction, or N",
            repeats=True,
        ),
        Command(
            "reverse-next [N]",
            "rn",
            moving.counted(Debugger.reverse_next),
            "go back one line, over a macro",
            repeats=True,
        ),
        Command(
            "reverse-continue",
            "rc",
            moving.plain(Debugger.reverse_continue),
            "go back to a breakpoint, finding or the start",
            repeats=True,
        ),
    ),
    "Moving by time, to the state in flight": (
        Command(
            "tick [N]",
            "t",
            moving.counted(Debugger.tick),
            "go N cycles on; N may be 0 or negative",
            repeats=True,
        ),
        Command(
            "goto CYCLE|WHERE",
            "g",
            moving.goto,
            "start, end, writer, finding, other, non-finite",
            "`goto writer` goes to the instruction that `who` has named. `goto finding` goes "
            "to the instruction at fault, and `goto other` to the other one, such as the "
            "earlier access of a race. `goto non-finite` goes to the first instruction that makes "
            "NaN or inf.",
            "goto",
        ),
    ),
    "Looking": (
        Command(
            "print EXPR",
            "p",
            looking.print_,
            "show a value, a buffer, a tensor or a slice",
            "Arrays take NumPy slices and show as the logical matrix; ? marks an undefined "
            "element, and * one with a write in flight. print/x gives hex, print/f16 a "
            "register's bits as that type, print/r a fractal layout as it is stored, and "
            "print/a all of a big array.",
            "names",
        ),
        Command(
            "x ADDRESS",
            "",
            looking.examine,
            "read memory in any type, as in x/8f16 px",
            "After the slash come a count, a type, and x for hex; gdb's x/4xw works too. Here "
            "xs[3] is an address, as it is in the source.",
            "names",
        ),
        Command(
            "dump NAME FILE.npy",
            "",
            looking.dump,
            "save a buffer, a tensor or a slice",
            "dump/r keeps a fractal layout as it is stored.",
            "names",
        ),
        Command(
            "display [EXPR]",
            "",
            looking.display,
            "print something at every stop",
            completes="names",
        ),
        Command("undisplay [EXPR]", "", looking.undisplay, "stop doing so", completes="names"),
        Command(
            "info TOPIC",
            "i",
            _info,
            "registers, pipes, flags, buffers, cores, ...",
            f"The topics are {listed(info.TOPICS, 'and')}.",
            "topics",
        ),
        Command(
            "list [PLACE[,LAST]]",
            "l",
            looking.list_,
            "show source",
            completes="places",
            repeats=True,
        ),
        Command(
            "disassemble [PLACE]",
            "",
            looking.disassemble,
            "show instructions; `all` for every one",
            completes="places",
        ),
        Command("backtrace", "bt", looking.backtrace, "show the macros and calls that led here"),
        Command("core [N]", "", moving.core, "select a core, or show the stop again"),
    ),
    "Looking ahead, without moving": (
        Command(
            "preview",
            "",
            ahead.preview,
            "show what the next copy or vector op touches",
            "It marks each element that the strides and the mask make the instruction read (r), "
            "write (w) or leave undefined (?). preview/a shows every line of the maps.",
            formats=True,
        ),
        Command(
            "mmad [STEP]",
            "",
            ahead.mmad,
            "show the next mmad, a fractal step at a time",
            "Each step adds one fractal of A times one of B to a fractal of C, and shows the "
            "partial sums. Enter goes on to the next step. mmad/a also shows A, B and the sums "
            "before, and mmad/x gives hex.",
            repeats=True,
        ),
        Command(
            "tile [NAME] FILE.html",
            "",
            ahead.tile,
            "write a page that follows a tile to the cube",
            "The page shows where each element of the next mmad lies in GM, L1, L0A, L0B and "
            "L0C. With a buffer, a tensor or a slice, as in `tile a1[slot] a.html`, it is about "
            "the mmad which that meets.",
            "names",
        ),
    ),
    "Explaining": (
        Command(
            "who NAME[INDEX]",
            "",
            looking.who,
            "name the instruction that last wrote an element",
            "For a tensor's element that is not written yet, it looks to the end of the run.",
            "names",
        ),
        Command(
            "why [PIPE]",
            "",
            looking.why,
            "follow the chain of waits that holds a pipe",
            completes="pipes",
        ),
        Command(
            "help [COMMAND]", "h", _help, "list the commands, or explain one", completes="commands"
        ),
        Command("quit", "q", lambda session, _: session.quit(), "leave; so does Ctrl-D"),
    ),
}
COMMANDS = {command.name: command for commands in GROUPS.values() for command in commands}
_ALIASES = {command.aliases: name for name, command in COMMANDS.items() if command.aliases} | {
    "si": "step",
    "stepi": "step",
    "ni": "next",
    "nexti": "next",
    "rsi": "reverse-step",
    "where": "backtrace",
    "thread": "core",
    "exit": "quit",
    # These two were unambiguous before `preview` and `tile`.
    "pr": "print",
    "ti": "tick",
}
