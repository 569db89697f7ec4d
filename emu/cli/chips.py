"""npu-emu chips"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from typing import Any

from ..diag.render import escape_controls
from ..diag.terminal import table
from ..isa.chip import SHIPPED, Chip, to_toml
from ..isa.chip_schema import LIMITS
from ..launch.prepare import open_chip
from .output import print_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "chips",
        nargs="*",
        metavar="CHIP",
        help="a shipped chip or a chip file; one alone is shown in full (default: all shipped)",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print every key of each chip")
    form.add_argument("--toml", action="store_true", help="print each as a whole chip file")


def run(args: Namespace) -> int:
    chips = [open_chip(name) for name in args.chips or SHIPPED]
    if args.json:
        print_json({"schema": 1, "chips": [_as_json(chip) for chip in chips]})
    elif args.toml:
        print("\n".join(map(to_toml, chips)), end="")
    else:
        lines = _in_full(chips[0]) if len(chips) == 1 else _side_by_side(chips)
        print("\n".join(map(escape_controls, lines)))
    return 0


def _cores(chip: Chip) -> str:
    return f"{chip.groups} + {chip.groups * chip.vector_cores}" if chip.split else str(chip.groups)


def _tflops(chip: Chip) -> str:
    return f"{2 * chip.cube.macs.f16 * chip.groups * chip.clock_mhz / 1e6:,.0f}"


def _kib(memory: str) -> Callable[[Chip], str]:
    return lambda chip: f"{getattr(chip.memory, memory) / 1024:g}"


def _has(*names: str) -> Callable[[Chip], str]:
    """`names` are the keys of `lacks` that each take the feature away."""

    def cell(chip: Chip) -> str:
        return "no" if any(name in keys for keys in chip.lacks for name in names) else "yes"

    return cell


_FIGURES: dict[str, Callable[[Chip], str]] = {
    "timing": lambda chip: "calibrated" if chip.calibrated else "nominal",
    "cube and vector": lambda chip: "split" if chip.split else "coupled",
    "cores": _cores,
    "clock, MHz": lambda chip: f"{chip.clock_mhz:g}",
    "f16 peak, TFLOPS": _tflops,
    "UB, KiB": _kib("ub"),
    "L1, KiB": _kib("l1"),
    "L0C, KiB": _kib("l0c"),
    "L2, MiB": lambda chip: f"{chip.l2.size / 2**20:g}",
    "GM peak, GB/s": lambda chip: f"{chip.hbm.rate * chip.clock_mhz / 1e3:,.0f}",
    "Fixpipe": _has("l0c_to_gm", "copy_l0c_to_gm"),
    "L0C to UB": lambda chip: "no" if chip.split else _has("l0c_to_ub", "copy_l0c_to_ub")(chip),
    "ND-to-NZ load": _has("copy_nd_to_nz"),
    "bf16": _has("bf16"),
    "f32 mmad": _has("mmad.f32", "f32"),
    "cross-core flags": _has("cross_set_flag"),
}


def _side_by_side(chips: list[Chip]) -> Iterator[str]:
    rows = [[name, *map(cell, chips)] for name, cell in _FIGURES.items()]
    header = ["", *(escape_controls(chip.name) for chip in chips)]
    yield from table([header, *rows], "<" + ">" * len(chips))
    yield ""
    yield "`npu-emu chips NAME` shows what one chip lacks, and its limits."


def _in_full(chip: Chip) -> Iterator[str]:
    yield f"{chip.name}: {chip.description}" if chip.description else chip.name
    yield from table([[name, cell(chip)] for name, cell in _FIGURES.items()], "<<", indent=2)
    for kind, entries in chip.lacks._asdict().items():
        rows = [[name, f"use {instead}" if instead else ""] for name, instead in entries.items()]
        yield from _section(f"It lacks these {kind}:", rows)
    limits = [(key, chip.values[key.path]) for key in LIMITS]
    rules = [
        [key.path, key.doc if on is True else f"{on:,}: {key.doc}"] for key, on in limits if on
    ]
    fields = [[f"fields.{name}", f"must be {limit}"] for name, limit in chip.fields.items()]
    yield from _section("A run warns where it breaks these limits:", rules + fields)


def _section(title: str, rows: list[list[str]]) -> list[str]:
    return ["", title, *table(rows, "<<", indent=2)] if rows else []


def _as_json(chip: Chip) -> dict[str, Any]:
    return {
        "name": chip.name,
        "description": chip.description,
        **chip.values,
        "lacks": chip.lacks._asdict(),
        "fields": {name: limit.given() for name, limit in chip.fields.items()},
    }
