"""The page that plays a systolic array, in headless Chromium."""

import numpy as np
import pytest
from browser import await_start, open_file, pixels_like, press, settle

import npu_emu
from npu_emu.systolic_array.registers import DATA, SystolicArray

# For each cycle: the values in the array's registers, and what memory holds of C.
PLAYED = """async (dataflow) => {
  const { tokenValue } = await import("model.js"), model = models[dataflow];
  const inside = ({ row, column }) => row >= 0 && row < model.rows && column >= 0;
  const cycles = Array.from({ length: model.cycles }, (_, cycle) =>
    [...model.tokens(cycle + 1, 3)].filter(inside)
      .map((token) => [token.lane, token.row, token.column, tokenValue(model, token)]));
  const written = (cycle) => Array.from({ length: model.m * model.n }, (_, at) =>
    model.termsWritten(cycle, Math.floor(at / model.n), at % model.n));
  const changes = cycles.map((_, cycle) => {
    const before = written(cycle);
    return written(cycle + 1).filter((terms, at) => terms !== before[at]).length;
  });
  const writes = cycles.map((_, cycle) => model.counters(cycle + 1).c - model.counters(cycle).c);
  return { cycles, changes, writes, counters: model.counters(model.cycles) };
}"""


def registers_by_cycle(result):
    """What the stepped array holds of the data, with its folds in the page's order."""
    array = SystolicArray(result.a, result.b, result.rows, result.columns, result.dataflow)
    lanes = {"across": array.across, "down": array.down, "sum": array.sums}
    row_folds, column_folds = array.sums.kinds.shape[:2]
    folds = {(row, column): [] for column in range(column_folds) for row in range(row_folds)}
    for _ in array.steps():
        for fold, cycles in folds.items():
            cycles.append(
                sorted(
                    [name, *at, lane.values[fold][tuple(at)]]
                    for name, lane in lanes.items()
                    for at in np.argwhere(lane.kinds[fold] == DATA).tolist()
                )
            )
    return [registers for cycles in folds.values() for registers in cycles]


@pytest.mark.parametrize(("shape", "array"), [((5, 6, 7), "3x4"), ((3, 1, 2), "4x1")])
def test_it_shows_what_the_stepped_arrays_registers_hold(page, tmp_path, shape, array):
    npu_emu.systolic(*shape, array=array).save_html(tmp_path / "p.html")
    open_file(page, tmp_path / "p.html")
    for dataflow in ("os", "ws", "is"):
        result = npu_emu.systolic(*shape, array=array, dataflow=dataflow)
        played = page.evaluate(PLAYED, dataflow)
        assert list(map(sorted, played["cycles"])) == registers_by_cycle(result)
        assert played["changes"] == played["writes"]
        counts = {"a": result.a_reads, "b": result.b_reads, "c": result.c_writes}
        assert played["counters"] == counts | {"macs": np.prod(shape)}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_narrow_page_steps_by_keyboard_in_either_theme(page, tmp_path, scheme):
    a, b = [[1, 2], [3, 4]], [[5, 6], [7, np.nan]]
    npu_emu.systolic(2, 2, 2, array="2x2", a=a, b=b).save_html(tmp_path / "p.html")
    open_file(page, tmp_path / "p.html", width=800, scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 800
    assert pixels_like(page, "array", "#141920" if scheme == "dark" else "#ffffff", 3) > 100_000
    press(page, "ArrowRight", "ArrowRight")
    assert "C[0, 0]: 5 + 2 \N{MULTIPLICATION SIGN} 7 = 19" in page.inner_text("#element")
    press(page, "Shift+ArrowDown")
    assert "Element 1, 0" in page.inner_text("#element")
    press(page, "PageDown", "PageDown")
    assert page.inner_text("#cycle") + page.inner_text("#phase") == "Cycle 6 of 6drain"
    press(page, "2", "ArrowRight")
    assert page.inner_text("#phase") == "load"
    press(page, "4", "End")
    assert "8 of 8" in page.inner_text("#counters")
    assert pixels_like(page, "array", "orange", 10) > 500


def test_it_plays_scrubs_and_keeps_its_place(page, tmp_path):
    npu_emu.systolic(20, 20, 20, dataflow="ws").save_html(tmp_path / "p.html")
    open_file(page, tmp_path / "p.html")
    page.select_option("#speed", "100")
    page.click("#play")
    page.wait_for_function("state.cycle > 5")
    page.locator("#scrub").fill("100")
    settle(page)
    assert page.inner_text("#story").startswith("Cycle 100 of 264, fold 2 of 4 compute")
    assert page.inner_text("#play") == "Play"
    page.mouse.click(
        *page.evaluate(
            """() => { const { x, y } = array.canvas.getBoundingClientRect();
              return [x + array.left + 2.5 * array.pitch, y + array.top + 3.5 * array.pitch]; }"""
        )
    )
    settle(page)
    assert "Element 3, 2\nA[12, 19]" in page.inner_text("#element")
    page.wait_for_function("location.hash.endsWith('=100')")
    page.reload()
    await_start(page)
    assert page.inner_text("#cycle").startswith("Cycle 100")
