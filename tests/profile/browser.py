"""Headless Chromium, for the timeline's tests. As a script, it redraws docs/images/timeline.png."""

import shutil
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import npu_emu

ROOT = Path(__file__).resolve().parents[2]
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium(executable):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


def open_page(browser, path, address="", height=720):
    """The page once it is drawn. Its `trouble` lists errors, dialogs and other requests."""
    page = browser.new_page(viewport={"width": 1280, "height": height})
    page.trouble, url = [], Path(path).resolve().as_uri()
    own = (url, "data:", "blob:")
    page.on("pageerror", lambda error: page.trouble.append(error))
    page.on("dialog", lambda dialog: (page.trouble.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(own) or page.trouble.append(request))
    page.goto(url + address)
    page.wait_for_selector("#timeline[data-arrows]")
    return page


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def click_event(page, name, nth=0):
    """Clicks, with the mouse, the middle of the nth event of that name that is in view."""
    x, y = page.evaluate(
        """([name, nth]) => {
          const { run, painter, view } = viewer, { start, end } = run.events;
          const event = run.tracks.flatMap((track) => [...track.spans]).filter((e) =>
            labelOf(run, e).name === name && start[e] >= view.from && end[e] <= view.to)[nth];
          const top = painter.canvas.getBoundingClientRect().top;
          return [painter.x((start[event] + end[event]) / 2),
                  top + painter.barTop(trackOf(run, event)) + BAR / 2];
        }""",
        [name, nth],
    )
    page.mouse.click(x, y)
    settle(page)


def redraw_picture():
    with chdir(ROOT / "programs"):
        profile = npu_emu.load("matmul.s").profile(timing_only=True)
    with tempfile.TemporaryDirectory() as folder, chromium(shutil.which("chromium")) as browser:
        profile.save_html(path := Path(folder, "matmul.html"))
        page = open_page(browser, path, "#0-3300", height=788)
        page.add_style_tag(content="footer { height: 228px }")
        settle(page)
        click_event(page, "mmad.f16", 6)
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs/images/timeline.png")


if __name__ == "__main__":
    redraw_picture()
