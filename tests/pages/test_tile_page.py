"""The page that follows a tile, in headless Chromium."""

import pytest
from browser import open_file, pixels_like, press, settle

import npu_emu
from support import PROGRAMS, cli

TAIL = """.include "cube.inc"
.kernel k
.const  a, f16[20, 64], iota % 64
.buffer a1, l1, f16[64, 64], layout=nz
        load_tile f16, a1, a, 0, 0, 20, 64, 64
stop:   halt
.end"""


def places(page):
    return page.eval_on_selector_all(".where", "(all) => all.map((each) => each.textContent)")


def point_at(page, picture, row, column):
    page.mouse.move(
        *page.evaluate(
            """([number, row, column]) => {
              const { canvas, pitch } = pictures[number], { x, y } = canvas.getBoundingClientRect();
              return [x + (column + 0.5) * pitch[1], y + (row + 0.5) * pitch[0]];
            }""",
            [picture, row, column],
        )
    )
    settle(page)


@pytest.fixture(scope="module")
def second_step():
    """A ragged matmul, stopped after its first mmad. The second has k = 64:104."""
    program = npu_emu.load(PROGRAMS / "matmul.s")
    debugger = npu_emu.Debugger(program, {"M": 40, "N": 50, "K": 104}, random=True)
    while debugger.snapshot.index.mnemonic(debugger.snapshot.pc) != "mmad.f16":
        debugger.step()
    debugger.step()
    return debugger


def test_pointing_at_an_element_shows_its_place_in_each_layout(page, second_step, tmp_path):
    second_step.save_tile(tmp_path / "t.html")
    open_file(page, tmp_path / "t.html", height=1000)
    point_at(page, 0, 20, 21)
    point_at(page, 6, 20, 37)
    found = places(page)
    # The offsets are those of the formulas in docs/machine.md, with m = 48, k = 48 and n = 64.
    assert found[0:2] == ["a[20, 85]", f"byte {2 * (20 * 104 + 85):,}"]
    assert found[2].startswith("a1[1, 20, 21]")
    assert found[3] == f"fractal {1 * 3 + 1}, place {4 * 16 + 5}"
    assert found[4].startswith("a0[1, 20, 21]")
    assert found[5] == f"fractal {1 * 3 + 1}, place {4 * 16 + 5}"
    assert (found[6], found[9]) == ("b[85, 37]", f"fractal {2 * 3 + 1}, place {5 * 16 + 5}")
    assert found[11] == f"fractal {1 * 4 + 2}, place {5 * 16 + 5}"
    assert (found[13], found[14]) == (f"fractal {2 * 3 + 1}, place {4 * 16 + 5}", "c[20, 37]")

    assert page.inner_text("#step") == "Fractal step 20 of 36"
    step = second_step.fractal_steps()[19]
    shown = float(page.inner_text("mark").replace("\N{MINUS SIGN}", "-"))
    assert shown == pytest.approx(step.sums[4, 5], rel=1e-5)


@pytest.mark.parametrize("tile", ["a[:, 64:]", "a1[1]", "b0[1]"])
def test_any_of_its_tiles_leads_to_the_same_mmad(second_step, tmp_path, tile):
    second_step.save_tile(tmp_path / "next.html")
    second_step.save_tile(tmp_path / "tile.html", tile)
    assert (tmp_path / "tile.html").read_bytes() == (tmp_path / "next.html").read_bytes()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_narrow_page_works_by_keyboard_in_either_theme(page, second_step, tmp_path, scheme):
    second_step.save_tile(tmp_path / "t.html", "c[:16, :16]")
    open_file(page, tmp_path / "t.html", width=800, scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 800
    page.evaluate("pictures[0].canvas.id = 'first'")
    assert pixels_like(page, "first", "#141920" if scheme == "dark" else "#ffffff", 3) > 500
    assert pixels_like(page, "first", "gold", 10) > 100
    press(page, "Tab", "Tab", "Tab", "Tab", "ArrowDown", "Shift+ArrowRight")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    assert page.inner_text("#sum").startswith("C[1, 0] += A[1, 16]")
    press(page, "n", "n")
    assert page.inner_text("#sum").startswith("C[1, 16] += A[1, 0]")


def test_a_tile_that_meets_no_mmad_gets_a_page_of_its_own(page, tmp_path):
    (tmp_path / "k.s").write_text(TAIL)
    commands = [
        "-ex",
        "until stop",
        "-ex",
        "tile a1 t.html",
        "-ex",
        "tile t.html",
        "-ex",
        "tile k.s",
    ]
    done = cli("debug", "k.s", "--batch", *commands, cwd=tmp_path)
    assert "dispatches no mmad" in done.stderr
    assert (tmp_path / "k.s").read_text() == TAIL
    open_file(page, tmp_path / "t.html", "#i=17&j=19")
    assert places(page)[::2] == ["a[17, 19]", f"a1[17, 19], byte {2 * ((32 + 17) * 16 + 3):,}"]
    assert page.inner_text("#sum") == "a1[17, 19] = 19"
    point_at(page, 1, 25, 0)
    assert places(page)[0] == "not here"
    assert page.inner_text("#sum").endswith("undefined")
