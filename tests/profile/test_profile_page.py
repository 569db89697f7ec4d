"""The HTML timeline, in headless Chromium."""

import pytest
from browser import chromium, click_event, open_page, settle

import npu_emu
from support import PROGRAMS, need_module, need_program

NASTY = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!-- $title &amp; \\u003c é"
CUBE_ORANGE, MTE2_BLUE = [0xD9, 0x73, 0x0D], [0x2F, 0x6F, 0xD6]
SHORT_STEPS = """.kernel k
.buffer xs, ub, f16[256]
.in x, f16[128]
.blocks 8
.reg p, left
        ldarg p, x
        li left, {passes}
again:  copy_gm_to_ub xs, p, 256
        set_flag mte2, v, 0
        wait_flag mte2, v, 0
        vabs.f16 xs, xs
        set_flag v, mte2, 0
        wait_flag v, mte2, 0
        sub left, left, 1
        bnez left, again
        halt
.end"""


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    with chromium(need_program("chromium", "chromium-browser", "google-chrome")) as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    pages = []

    def show(program, address="", **options):
        program.profile(timing_only=True, check=False, **options).save_html(tmp_path / "p.html")
        pages.append(open_page(browser, tmp_path / "p.html", address))
        return pages[-1]

    yield show
    for page in pages:
        assert page.trouble == []
        page.close()


def drawn(page, what):
    settle(page)
    return int(page.get_attribute("#timeline", f"data-{what}"))


def span(page):
    return page.evaluate("[viewer.view.from, viewer.view.to]")


def pixels_like(page, colour, tolerance=40):
    return page.evaluate(
        """([colour, tolerance]) => {
          const { pen, canvas } = viewer.painter;
          const { data } = pen.getImageData(GUTTER, 0, canvas.width - GUTTER, canvas.height);
          let count = 0;
          for (let i = 0; i < data.length; i += 4)
            count += colour.every((part, c) => Math.abs(data[i + c] - part) < tolerance);
          return count;
        }""",
        [colour, tolerance],
    )


def test_it_draws_zooms_pans_and_shows_the_clicked_line(show):
    page = show(npu_emu.load(PROGRAMS / "matmul.s"))
    assert pixels_like(page, CUBE_ORANGE) > 10_000
    assert drawn(page, "arrows") > 30
    whole = span(page)

    page.mouse.move(700, 250)
    page.mouse.wheel(0, -240)
    page.wait_for_function("viewer.view.from > 0")
    zoomed = span(page)
    assert zoomed[1] - zoomed[0] < whole[1] / 2
    page.mouse.down()
    page.mouse.move(600, 250)
    page.mouse.up()
    assert span(page)[0] > zoomed[0]

    click_event(page, "mmad.f16")
    assert "accumulate f16, sums" in page.inner_text("#source .selected")
    assert "2,097,152" in page.inner_text("#details")
    click_event(page, "wait_flag m, mte1, 0")
    page.click("#details button")
    assert "set_flag m, mte1, slot" in page.inner_text("#source .selected")

    page.uncheck("#show-arrows")
    assert drawn(page, "arrows") == 0
    page.keyboard.press("f")
    assert span(page) == whole
    page.click("#tab-report")
    assert "Critical path" in page.inner_text("#report")


def test_source_text_stays_text(show):
    source = SHORT_STEPS.format(passes=2).replace("xs, p, 256", f"xs, p, 256 ; {NASTY}")
    page = show(npu_emu.assemble(source, name="<b>$k</b>.s"))
    click_event(page, "copy_gm_to_ub")
    assert NASTY in page.text_content("#source .selected")
    assert page.text_content("#file") == "<b>$k</b>.s"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_million_events_are_summarised_until_zoomed_in(show):
    page = show(npu_emu.assemble(SHORT_STEPS.format(passes=16_000)))
    assert page.evaluate("viewer.run.events.end.length") > 1_000_000
    assert drawn(page, "summarised") > 0 == drawn(page, "arrows")
    assert pixels_like(page, MTE2_BLUE) > 10_000
    assert "zoom in" in page.inner_text("#status")
    page.evaluate("location.hash = '#1000000-1002000'")
    page.wait_for_function("viewer.view.from > 0")
    assert drawn(page, "summarised") == 0 < drawn(page, "arrows")
    click_event(page, "vabs.f16")
    assert "vabs.f16 xs, xs" in page.inner_text("#source .selected")


def test_past_the_limit_it_still_shows_how_busy_the_pipes_are(show, monkeypatch):
    monkeypatch.setattr("npu_emu.profile.profile.EVENT_LIMIT", 500)
    page = show(npu_emu.assemble(SHORT_STEPS.format(passes=1000)), "#100000-150000")
    assert "first 500 events" in page.inner_text("#note")
    assert pixels_like(page, [0x8D, 0xB0, 0xE8], 15) > 10_000


def test_a_kernel_that_faults_at_once_gets_a_page(show):
    page = show(npu_emu.assemble('.kernel k\n trap "no"\n.end'))
    assert "fault" in page.inner_text("#bottleneck")
