"""The timeline page, in headless Chromium."""

import pytest
from browser import await_start, click_event, event_point, open_file, pixels_like, press, settle

import npu_emu
from npu_emu.profile import SequenceProfile, Stage
from support import PROGRAMS

NASTY = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!-- $title &amp; \\u003c é"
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
TWO_COPIES = """.kernel k
.buffer xs, ub, f16[2, 16384]
.in x, f16[32768]
.reg p
        ldarg p, x
        copy_gm_to_ub xs[0], p, 32768
        copy_gm_to_ub xs[1], p + 32768, 32768
        set_flag mte2, v, 0
        wait_flag mte2, v, 0
        vabs.f16 xs, xs, repeat=200
        halt
.end"""


@pytest.fixture
def show(page, tmp_path):
    def show(program, *view, chip="davinci", check=False, **how):
        if isinstance(program, str):
            program = npu_emu.assemble(program, name="k.s")
        show.profile = program.profile(timing_only=True, check=check, chip=chip)
        show.profile.save_html(tmp_path / "p.html")
        return open_file(page, tmp_path / "p.html", *view, **how)

    return show


@pytest.fixture(scope="module")
def matmul():
    return npu_emu.load(PROGRAMS / "matmul.s")


def drawn(page, what):
    settle(page)
    return int(page.get_attribute("#timeline", f"data-{what}"))


def span(page):
    return page.evaluate("[viewer.view.from, viewer.view.to]")


def selected(page):
    return page.evaluate(
        "viewer.view.selected < 0 ? '' : viewer.run.label(viewer.view.selected).name"
    )


def detail(page, name):
    return page.inner_text(f"#details dt:text-is('{name}') + dd")


def test_it_draws_zooms_pans_and_keeps_the_view_over_a_reload(show, matmul):
    page = show(matmul)
    assert pixels_like(page, "timeline", "orange") > 10_000
    assert drawn(page, "arrows") > 30
    whole = span(page)

    page.mouse.move(700, 300)
    page.mouse.wheel(0, -240)
    page.wait_for_function("viewer.view.from > 0")
    zoomed = span(page)
    assert zoomed[1] - zoomed[0] < whole[1] / 2
    page.mouse.down()
    page.mouse.move(600, 300)
    page.mouse.up()
    moved = span(page)
    assert moved[0] > zoomed[0]

    click_event(page, "mmad.f16")
    page.wait_for_function("location.hash.includes('event')")
    page.reload()
    await_start(page)
    assert span(page) == pytest.approx(moved, abs=1)
    assert selected(page) == "mmad.f16"
    page.uncheck("#show-arrows")
    assert drawn(page, "arrows") == 0
    press(page, "f")
    assert span(page) == whole


def test_the_source_shows_the_instructions_own_line_and_leads_to_its_events(show, matmul):
    page = show(matmul)
    assert show.profile.advice[0]["message"] in page.inner_text("#advice")
    page.click("#bottleneck button")
    assert selected(page) == "mmad.f16"
    assert "2,097,152" in page.inner_text("#details")
    assert "accumulate f16" in page.inner_text("#source .selected")
    assert "mmad." in page.inner_text("#source .inner >> nth=-1")
    assert pixels_like(page, "timeline", "gold", 10) > 1000

    first = page.evaluate("viewer.view.selected")
    press(page, "n")
    assert (selected(page), page.evaluate("viewer.view.selected") > first) == ("mmad.f16", True)
    page.click("#source .selected")
    press(page, "p", "p")
    assert page.evaluate("viewer.view.selected") == first

    page.select_option("#file", label="cube.inc")
    page.click("#source .row:has(.busy:not(:empty)):has-text('mmad.')")
    assert selected(page) == "mmad.f16"
    assert page.inner_text("#file option:checked") == "cube.inc"


def test_the_critical_core_is_in_view_and_the_selector_follows(show, matmul):
    page = show(matmul, chip="910b")
    critical = page.input_value("#core")
    assert "(critical)" in critical
    for core in ("core0.cubecore0", "core7.cubecore0"):
        page.evaluate(
            "(name) => viewer.scrollTo(viewer.run.cores.find((core) => core.name === name))", core
        )
        settle(page)
        assert page.input_value("#core").startswith(core)
    page.click("#critical")
    settle(page)
    assert (page.input_value("#core"), detail(page, "critical")) == (critical, "yes")

    # With launch time among its events, the path reaches from the first cycle to the last.
    first, last = page.evaluate(
        """() => { const { path, events } = viewer.run;
          return [events.start[path[0]], events.end[path.at(-1)]]; }"""
    )
    assert (first, last) == (0, show.profile.result.cycles)
    click_event(page, "launch")
    assert "starts its cores" in detail(page, "why")
    press(page, "c")
    assert detail(page, "critical") == "yes"
    assert selected(page) != "launch"


def test_sets_arrows_and_overlapped_copies_can_be_read(show):
    page = show(TWO_COPIES)
    click_event(page, "copy_gm_to_ub", 1)
    events = show.profile._run.log.events
    second = events[events["detail"] == 32768][1]
    assert second["issued"] < second["start"]
    assert detail(page, "starts") == f"cycle {second['issued']:,}"
    assert detail(page, "takes").startswith(f"{second['end'] - second['issued']:,} cycles")

    click_event(page, "set_flag mte2, v, 0")
    page.click("#details dt:text-is('taken by') + dd button")
    assert selected(page) == "wait_flag mte2, v, 0"
    stalled = show.profile.pipes["v"]["stalled_cycles"]
    assert page.inner_text("#source .selected .stalled") == f"{stalled:,}"

    press(page, "Escape")
    x, y = event_point(page, "set_flag mte2, v, 0")
    page.mouse.click(x + 1, y + 8)  # the arrow, between the two tracks
    assert selected(page) == "wait_flag mte2, v, 0"

    point = event_point(page, "wait_flag mte2, v, 0")
    page.uncheck("#show-stalls")
    settle(page)
    assert selected(page) == ""
    page.mouse.click(*point)
    assert selected(page) == ""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_narrow_page_works_by_keyboard_in_either_theme(show, scheme):
    page = show(TWO_COPIES, width=800, scheme=scheme)
    paper = "#141920" if scheme == "dark" else "#ffffff"
    assert pixels_like(page, "timeline", paper, 3) > 100_000
    press(page, "ArrowRight", "ArrowDown")
    assert selected(page) == "copy_gm_to_ub"
    press(page, "ArrowRight", "ArrowRight", "Enter")
    assert selected(page) == "wait_flag mte2, v, 0"
    press(page, "Shift+Tab", "Tab")
    assert page.evaluate("getComputedStyle(viewer.painter.canvas).outlineStyle") == "solid"

    page.focus("#source")
    press(page, "ArrowDown", "Enter")
    assert selected(page) == "vabs.f16"
    page.click("#tab-report")
    assert "Critical path" in page.inner_text("#report")
    assert page.locator("#source").bounding_box()["width"] == 800
    assert page.evaluate("document.documentElement.scrollWidth") == 800
    page.click("#tab-key")
    assert "fix\tdrain L0C\tFIXP" in page.inner_text("#key")
    page.click("#theme")
    settle(page)
    assert pixels_like(page, "timeline", paper, 3) < 10_000


def test_a_race_comes_first_with_both_accesses_marked(show):
    page = show(
        SHORT_STEPS.format(passes=3)
        .replace("wait_flag v, mte2, 0", "nop")
        .replace("set_flag v, mte2, 0", "nop"),
        check=True,
    )
    assert "error (race)" in page.inner_text("#alerts")
    assert (
        page.locator("#alerts").bounding_box()["y"] < page.locator("#verdict").bounding_box()["y"]
    )
    # The second copy overwrites what the first vabs uses.
    marked = page.evaluate(
        """viewer.run.findings[0].events.map((event) => {
          const { run } = viewer, { name } = run.label(event);
          const alike = run.track(event).all.filter((e) => run.label(e).name === name);
          return [name, alike.indexOf(event)];
        })"""
    )
    assert sorted(marked) == [["copy_gm_to_ub", 1], ["vabs.f16", 0]]
    assert pixels_like(page, "timeline", "error", 10) > 500
    assert "stands out" not in page.text_content("#report")


@pytest.mark.parametrize(
    ("old", "new", "kind", "event"),
    [
        ("set_flag mte2, v, 0", "nop", "deadlock", "wait_flag mte2, v, 0"),
        ("ldarg p, x", 'trap "no"', "trap", None),
    ],
)
def test_a_fault_is_named_and_shown(show, old, new, kind, event):
    page = show(TWO_COPIES.replace(old, new))
    assert f"stopped at a {kind}" in page.inner_text("#bottleneck")
    assert f"error ({kind})" in page.inner_text("#alerts")
    assert event is None or selected(page) == event


def test_source_text_stays_text(show):
    source = SHORT_STEPS.format(passes=2).replace("xs, p, 256", f"xs, p, 256 ; {NASTY}")
    source = source.replace("halt", 'pipe_barrier all\ntrap "<img src=x onerror=alert(3)>"')
    page = show(npu_emu.assemble(source, name="<i>$k.s"), "#0-100000")
    click_event(page, "copy_gm_to_ub")
    assert NASTY in page.text_content("#source .selected")
    assert page.text_content("#file") == "<i>$k.s"
    assert "<img src=x" in page.text_content("#alerts")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


def test_a_million_events_are_summarised_until_zoomed_in(show):
    page = show(SHORT_STEPS.format(passes=16_000))
    assert page.evaluate("viewer.run.count") > 1_000_000
    assert drawn(page, "summarised") > 0 == drawn(page, "arrows")
    assert pixels_like(page, "timeline", "blue") > 10_000
    assert "zoom in" in page.inner_text("#status")
    page.evaluate("location.hash = '#1000000-1002000'")
    page.wait_for_function("viewer.view.from > 0")
    assert drawn(page, "summarised") == 0 < drawn(page, "arrows")
    click_event(page, "vabs.f16")
    assert "vabs.f16 xs, xs" in page.inner_text("#source .selected")


def test_past_the_limit_it_still_shows_how_busy_the_pipes_are(show, monkeypatch):
    monkeypatch.setattr("npu_emu.profile.profile.EVENT_LIMIT", 500)
    page = show(SHORT_STEPS.format(passes=1000), "#100000-150000")
    assert "first 500 events" in page.inner_text("#note")
    assert pixels_like(page, "timeline", "#8db0e8", 15) > 10_000


def test_a_sequence_has_each_launch_with_its_own_source(page, tmp_path):
    first, second = (
        npu_emu.assemble(source, name="k.s").profile(timing_only=True, check=False)
        for source in (SHORT_STEPS.format(passes=5), TWO_COPIES)
    )
    start = 100 + first.result.cycles + 50
    stages = [
        Stage("a", 100, first),
        Stage("host", start, None, "why"),
        Stage(NASTY, start, second),
    ]
    SequenceProfile(NASTY, stages).save_html(tmp_path / "s.html")
    open_file(page, tmp_path / "s.html")
    assert page.inner_text("h1") == NASTY
    assert "2 launches" in page.inner_text("#totals")
    page.select_option("#stage", index=2)
    assert span(page)[0] == pytest.approx(start - 100, rel=0.1)
    assert second.bottleneck in page.inner_text("#bottleneck")
    click_event(page, "vabs.f16")
    assert "repeat=200" in page.inner_text("#source .selected")
    assert detail(page, "launch") == NASTY
    page.click("#tab-stages")
    page.click("#stages button:text-is('a')")
    assert "again:" in page.inner_text("#source")

    SequenceProfile("nothing", [Stage("host", 0, None)]).save_html(tmp_path / "none.html")
    open_file(page, tmp_path / "none.html")
    press(page, "ArrowRight", "c", "n")
    assert "0 launches" in page.inner_text("#totals")
