"""`.sync auto` and `fix` on the shipped kernels: python -m benchmarks.sync auto|time|fix [NAME...]

auto   Takes every flag and barrier out, adds `.sync auto`, and compares cycles at each sample. A
       finding or another output bit, also under three `--shuffle` seeds, stops the run.
time   The CPU time of assembly with `.sync auto`, against that of the hand-written kernel.
fix    Deletes each single set, wait and barrier, and counts how often `fix` cures the kernel at
       every sample within 5% of its cycles.
"""

import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parent.parent / "tests" / "sync")]

from shipped import automatic, cycle_ratios, deletions, is_by_hand, source_of

import npu_emu
from npu_emu.programs import EXAMPLES

from .measure import print_table

_TILE = """\
        wait_flag mte3, mte2, {slot}
        copy_gm_to_ub xs[{slot}], x[{tile}], 256
        set_flag  mte2, v, {slot}
        wait_flag mte2, v, {slot}
        vadds.f32 xs[{slot}], xs[{slot}], 1.0
        set_flag  v, mte3, {slot}
        wait_flag v, mte3, {slot}
        copy_ub_to_gm z[{tile}], xs[{slot}], 256
        set_flag  mte3, mte2, {slot}
"""


def _summary(ratios: list[float]) -> list[str]:
    return [str(len(ratios)), f"{statistics.geometric_mean(ratios):.3f}", f"{max(ratios):.3f}"]


def auto_rows(names: list[str]) -> Iterator[list[str]]:
    everything = []
    for name in names:
        for chip in EXAMPLES[name].chips:
            ratios = [*cycle_ratios(EXAMPLES[name], chip, EXAMPLES[name].samples, (1, 2, 3))]
            everything += ratios
            yield [name, chip, *_summary(ratios)]
    yield ["all", "", *_summary(everything)]


def _unrolled(tiles: int, flags: bool) -> str:
    head = (
        f".kernel k\n.in x, f32[{tiles}, 64]\n.out z, f32[{tiles}, 64]\n.buffer xs, ub, f32[2, 64]"
    )
    body = "".join(_TILE.format(slot=tile % 2, tile=tile) for tile in range(tiles))
    lines = [line for line in body.splitlines() if flags or "_flag" not in line]
    return "\n".join([head, *lines, "halt", ".end"])


def _time_row(name: str, before: str, after: str) -> list[str]:
    times: list[list[float]] = [[], []]
    for _ in range(3):
        for text, each in zip((before, after), times, strict=True):
            start = time.process_time()
            npu_emu.assemble(text)
            each.append(time.process_time() - start)
    old, new = map(statistics.median, times)
    return [name, f"{old * 1e3:.0f}", f"{new * 1e3:.0f}", f"{new / old:.2f}"]


def time_rows(names: list[str]) -> Iterator[list[str]]:
    for name in names:
        yield _time_row(name, source_of(EXAMPLES[name]), automatic(source_of(EXAMPLES[name])))
    bare = _unrolled(3333, flags=False)
    auto = bare.replace(".kernel k", ".kernel k\n.sync auto")
    yield _time_row("10,000 lines, against flags by hand", _unrolled(3333, flags=True), auto)
    yield _time_row("10,000 lines, against no flags", bare, auto)


def _fix_row(name: str, chip: str, tally: Counter[str]) -> list[str]:
    counts = tally.total(), tally.total() - tally["harmless"], tally["cured"], tally["slow"]
    return [name, chip, *map(str, counts)]


def fix_rows(names: list[str]) -> Iterator[list[str]]:
    total: Counter[str] = Counter()
    for name in names:
        chip = "910b" if "910b" in EXAMPLES[name].chips else EXAMPLES[name].chips[0]
        found = [*deletions(EXAMPLES[name], chip)]
        for line, verdict in found:
            if verdict in ("slow", "not cured"):
                print(f"{name}, line {line}: {verdict}", file=sys.stderr, flush=True)
        total += (tally := Counter(verdict for _, verdict in found))
        yield _fix_row(name, chip, tally)
    yield _fix_row("all", "", total)


_TABLES = {
    "auto": (["Kernel", "Chip", "Samples", "Cycles, geometric mean", "At worst"], auto_rows),
    "time": (["Kernel", "ms by hand", "ms with .sync auto", "Ratio"], time_rows),
    "fix": (["Kernel", "Chip", "Deletions", "That matter", "Cured", "Cured, but slower"], fix_rows),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _TABLES:
        sys.exit(__doc__)
    headings, rows = _TABLES[sys.argv[1]]
    by_hand = [name for name, example in EXAMPLES.items() if is_by_hand(example)]
    print_table(headings, rows(sys.argv[2:] or by_hand))
