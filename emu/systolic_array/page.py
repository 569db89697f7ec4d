"""The data of the page that plays an array. viewer/ holds its markup, style and scripts."""

from pathlib import Path
from typing import BinaryIO

from ..errors import LaunchError
from ..isa.chip import Chip
from ..pages import column, write_page
from .counts import DATAFLOWS, FRACTAL, Problem, array_counts
from .registers import Array
from .text import comparison_rows, cube_figures, cube_note, figures, title_of

MOST_SHOWN_SIZE, MOST_SHOWN_SIDE = 256, 128
_VIEWER = Path(__file__).with_name("viewer")


def check_showable(problem: Problem) -> None:
    if max(problem[:3]) > MOST_SHOWN_SIZE or max(problem[3:]) > MOST_SHOWN_SIDE:
        raise LaunchError.saying(
            f"{title_of(problem)} is too large to play: a page shows sizes up to "
            f"{MOST_SHOWN_SIZE}, on arrays up to {MOST_SHOWN_SIDE}x{MOST_SHOWN_SIDE}",
            fix="small ones are the clearest, such as: npu-emu systolic 4 4 4 --array 4x4",
        )


def write_animation(
    file: BinaryIO, problem: Problem, dataflow: str, a: Array | None, b: Array | None, chip: Chip
) -> None:
    check_showable(problem)
    assert a is not None and b is not None, "whatever a page shows is small enough to step"
    elements = problem.rows * problem.columns
    columns = {name: figures(problem, array_counts(problem, name), elements) for name in DATAFLOWS}
    data = {
        **problem._asdict(),
        "dataflow": dataflow,
        "fractal": FRACTAL,
        "a": column(a, "f8"),
        "b": column(b, "f8"),
        "comparison": comparison_rows(columns | {"cube": cube_figures(problem, chip)}),
        "cubeNote": cube_note(problem, chip),
    }
    write_page(file, _VIEWER, title_of(problem).replace(" x ", " \N{MULTIPLICATION SIGN} "), data)
