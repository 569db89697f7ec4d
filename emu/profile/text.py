"""The report that `npu-emu profile` prints, in 80 columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ..diag.render import escape_controls
from ..diag.spelling import counted, listed
from ..diag.terminal import table
from ..engine.profiler import Cause
from ..report.summary import bar, totals
from .causes import name_of, phrase_of
from .figures import Figures, recording_of
from .pipes import Json
from .recording import Recording
from .traffic import LIMIT_NAMES

WIDTH = 80
NOTICEABLE = 0.005  # of the run
MOST_CAUSES, MOST_LINES, MOST_PATH_LINES = 4, 16, 5
_PHRASES = {name_of(cause): phrase_of(cause) for cause in Cause}


def report(profile: Figures) -> str:
    run = recording_of(profile)
    sections = [
        (part for line in totals(run.launch, run.result) for part in wrapped(line)),
        *(_pipes(run, kind, pipes) for kind, pipes in profile.pipes_by_core_kind.items()),
        _lines(run, profile.lines),
        _origins(profile.origins),
        _inserted(run, profile.inserted),
        _critical_path(run, profile.critical_path),
        _bytes(run, profile.bytes),
        _roofline(run, profile.roofline),
        wrapped(timeline_note([run])),
        _conclusion(run, profile),
    ]
    texts = ("\n".join(escape_controls(line).rstrip() for line in section) for section in sections)
    return "\n\n".join(filter(None, texts))


def timeline_note(runs: Sequence[Recording]) -> str:
    if not any(run.log.dropped for run in runs) and not _ran_out_of_events(runs):
        return ""
    kept = sum(len(run.log.events) for run in runs)
    return (
        f"The timeline is limited to its first {kept:,} events. After those, "
        "the page shows only how busy each pipe is, and the Perfetto trace ends. "
        "All figures cover the whole run."
    )


def _ran_out_of_events(runs: Sequence[Recording]) -> bool:
    """Whether a sequence has a timeline, but some of its launches recorded none."""
    return len({len(run.log.events) > 0 for run in runs}) > 1


def saving(cycles: int, total: int) -> str:
    return f"Could save up to {cycles / total:.0%}."


def wrapped(text: str, first: str = "") -> list[str]:
    indent = " " * len(first)
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )


def share(cycles: float, total: int) -> str:
    return f"{cycles / max(total, 1):.1%}"


def _pipes(run: Recording, kind: str, pipes: dict[str, Json]) -> Iterator[str]:
    cores = counted(len(run.cores_of(kind)), "core" if kind == "coupled" else f"{kind} core")
    yield f"{f'Pipes, mean of {cores}':38}   busy  stalled     idle"
    for name, pipe in pipes.items():
        busy, stalled, idle = (pipe[f"{state}_cycles"] for state in ("busy", "stalled", "idle"))
        shares = (f"{share(cycles, run.cycles):>7}" for cycles in (busy, stalled, idle))
        yield f"  {name:5} {bar(busy / max(run.cycles, 1))}{'  '.join(shares)}"
        for parts, column in ((pipe["busy_stalls"], 7), (pipe["stalls"], 16)):
            for words, cycles in _largest(parts, run.cycles):
                yield f"{'':10}{words:28}{share(cycles, run.cycles):>{column}}"


def _largest(parts: list[Json], total: int) -> Iterator[tuple[str, int]]:
    shown = [part for part in parts[:MOST_CAUSES] if part["cycles"] >= NOTICEABLE * total]
    yield from ((part["detail"], part["cycles"]) for part in shown)
    rest = parts[len(shown) :]
    if (cycles := sum(part["cycles"] for part in rest)) >= max(NOTICEABLE * total, 1):
        yield counted(len(rest), "other cause"), cycles


def _table(header: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    """All columns but the last are flush right, and that one is cut to fit."""
    cells = [[escape_controls(cell) for cell in row] for row in (header, *rows)]
    for line in table(cells, ">" * (len(header) - 1) + "<", indent=2):
        yield line if len(line) <= WIDTH else f"{line[: WIDTH - 3]}..."


def _place(run: Recording, line: Json) -> str:
    return run.line_name(line["file"], line["line"]).removeprefix("line ").rpartition("/")[2]


def _statement(run: Recording, line: Json) -> str:
    """The line without its label and comment, after its origin if it has one."""
    text = re.sub(r"^\s*\w+:(?=\s*[^\s;])|(;|# ).*", "", run.index.text(line["file"], line["line"]))
    if origin := line.get("origin"):
        text = f"[{PurePath(origin['file']).name}:{origin['line']}] {text}"
    return " ".join(text.split())


def _costliest(lines: list[Json], title: str) -> tuple[str, list[Json]]:
    """The heading of a table, and the rows worth showing, in their order."""

    def weight(line: Json) -> int:
        return int(line["busy_cycles"] + line["stalled_cycles"] / 4)

    costliest = sorted(lines, key=weight, reverse=True)[:MOST_LINES]
    shown = [line for line in costliest if weight(line) >= NOTICEABLE * weight(costliest[0])]
    some = " (the costliest; --json has all)" if len(shown) < len(lines) else ""
    return f"Cycles by {title}, per core{some}", sorted(shown, key=lines.index)


def _cycles(line: Json) -> list[str]:
    return [line["pipe"], f"{line['busy_cycles']:,}", f"{line['stalled_cycles']:,}"]


def _lines(run: Recording, lines: list[Json]) -> Iterator[str]:
    heading, shown = _costliest(lines, "source line")
    if shown:
        yield heading
        rows = ([_place(run, line), *_cycles(line), _statement(run, line)] for line in shown)
        yield from _table(["line", "pipe", "busy", "stalled", ""], rows)


def _origins(origins: list[Json]) -> Iterator[str]:
    heading, shown = _costliest(origins, "origin")
    if shown:
        yield heading
        rows = ([*_cycles(line), f"{line['file']}:{line['line']}"] for line in shown)
        yield from _table(["pipe", "busy", "stalled", "origin"], rows)


def _inserted(run: Recording, inserted: list[Json]) -> Iterator[str]:
    longest = sorted(inserted, key=lambda each: -each["stalled_cycles"])[:MOST_PATH_LINES]
    if shown := [each for each in longest if each["stalled_cycles"] >= NOTICEABLE * run.cycles]:
        yield "The longest stalls at what .sync auto inserted, per core (--json has all)"
        rows = (
            [
                _place(run, each),
                f"{each['stalled_cycles']:,}",
                f"{each['instruction']}, which {each['why']}",
            ]
            for each in shown
        )
        yield from _table(["line", "stalled", ""], rows)


def _critical_path(run: Recording, path: Json) -> Iterator[str]:
    total = path["cycles"]

    def shares(cycles: dict[str, int], names: dict[str, str]) -> str:
        large = {name: n for name, n in cycles.items() if n >= NOTICEABLE * total}
        return ", ".join(f"{names.get(k, k)} {n / total:.0%}" for k, n in large.items())

    if not path["lines"]:
        return
    yield f"Critical path: {total:,} cycles"
    yield from wrapped(shares(path["pipes"], {}), "  by pipe:  ")
    yield from wrapped(shares(path["causes"], _PHRASES), "  by cause: ")
    rows = (
        [
            _place(run, line),
            line["pipe"],
            f"{line['cycles']:,}",
            share(line["cycles"], total),
            _statement(run, line),
        ]
        for line in path["lines"][:MOST_PATH_LINES]
    )
    yield from _table(["line", "pipe", "cycles", "share", ""], rows)


def _rate(run: Recording, amount: int) -> float:
    """The amount for each nanosecond: GB/s for bytes, GOP/s for operations."""
    return amount / max(run.result.time_us, 1e-9) / 1e3


def _bytes(run: Recording, sizes: dict[str, int]) -> Iterator[str]:
    if not sizes:
        return
    yield "Bytes by path, over all cores"
    for name, size in sizes.items():
        words = name.upper().replace("_TO_", " -> ").replace("_READ", " reads")
        words = words.replace("_WRITE", " writes").replace("FILL_", "fill ")
        yield f"  {words:12}{size:>18,}{_rate(run, size):>12,.1f} GB/s"


def _roofline(run: Recording, roofline: Json) -> Iterator[str]:
    if not roofline["bound"]:
        yield "Roofline: the run neither copies from GM nor computes in a pipe."
        return
    yield "Roofline: the cycles that each limit needs, at peak on the whole chip"
    for name, cycles in roofline["floors"].items():
        words = LIMIT_NAMES[name].removeprefix("the ")
        line = f"  {words:12}{cycles:>18,.0f}{share(cycles, run.cycles):>12} of the run"
        busy = min(roofline["busy"].get(name, 0), run.cycles)
        yield f"{line}, and busy for {share(busy, run.cycles)}" if busy else line
    fraction, operations = roofline["fraction"], roofline["cube_operations"]
    operations += roofline["vector_operations"]
    text = (
        f"The run reaches {fraction:.1%} of the roofline, which {LIMIT_NAMES[roofline['bound']]} "
        f"sets: it takes {1 / fraction:,.1f} times as long."
    )
    if operations and roofline["gm_bytes"]:
        text += (
            f" It does {_rate(run, operations):,.0f} GOP/s, at "
            f"{operations / roofline['gm_bytes']:,.2f} operations a byte of GM."
        )
    yield from wrapped(text, "  ")


def _conclusion(run: Recording, profile: Figures) -> Iterator[str]:
    yield from wrapped(profile.bottleneck)
    for number, tip in enumerate(profile.advice, 1):
        yield from wrapped(
            f"{tip['message']}. {saving(tip['cycles'], run.cycles)}", f"  {number}. "
        )
    if run.finished and run.result.findings:
        kinds = listed(dict.fromkeys(finding.kind for finding in run.result.findings), "and")
        found = counted(len(run.result.findings), "finding")
        yield from wrapped(f"First mend the run's {found} ({kinds}): that may change its cycles.")
    elif run.finished and not profile.advice:
        yield "Nothing else in this run stands out."
