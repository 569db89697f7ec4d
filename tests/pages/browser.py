"""Headless Chromium, for the pages' tests and for tests/pages/pictures.py."""

from contextlib import contextmanager
from pathlib import Path

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium(executable):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


def new_page(browser):
    """Its `trouble` lists errors, dialogs and requests for anything but a page."""
    page = browser.new_page()
    page.trouble = []
    page.set_default_timeout(20_000)

    def note_request(request):
        if not (request.is_navigation_request() or request.url.startswith(("data:", "blob:"))):
            page.trouble.append(request)

    page.on("pageerror", lambda error: page.trouble.append(error))
    page.on("dialog", lambda dialog: (page.trouble.append(dialog), dialog.dismiss()))
    page.on("request", note_request)
    return page


def open_file(page, path, address="", width=1280, height=800, scheme="light"):
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=scheme)
    page.goto(Path(path).resolve().as_uri() + address)
    await_start(page)
    return page


def await_start(page):
    """Waits until the page is drawn, and makes what its main.js exports global."""
    page.evaluate("import('main.js').then((exported) => { Object.assign(window, exported); })")
    settle(page)


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def pixels_like(page, canvas, colour, tolerance=40):
    """How many of a canvas's pixels are near one of the theme's colours, or a "#rrggbb"."""
    return page.evaluate(
        """([id, colour, tolerance]) => {
          const canvas = document.getElementById(id);
          const hex = getComputedStyle(canvas).getPropertyValue(`--${colour}`) || colour;
          const parts = hex.match(/\\w\\w/g).map((part) => parseInt(part, 16));
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          let count = 0;
          for (let i = 0; i < data.length; i += 4)
            count += parts.every((part, c) => Math.abs(data[i + c] - part) < tolerance);
          return count;
        }""",
        [canvas, colour, tolerance],
    )


def event_point(page, name, nth=0):
    """On the timeline, the middle of the nth event of that name that is in view."""
    return page.evaluate(
        """([name, nth]) => {
          const { run, painter, view } = viewer, { start, end, length } = run.events;
          const event = run.tracks.filter((t) => painter.showsTrack(t)).flatMap((t) => [...t.all])
            .filter((e) => run.label(e).name === name && start[e] >= view.from && end[e] <= view.to)
            .filter((e) => length[e] || run.label(e).kind === "set")[nth];
          const top = painter.canvas.getBoundingClientRect().top + painter.barTop(run.track(event));
          return [painter.x((start[event] + end[event]) / 2), top + (length[event] ? 10 : 20)];
        }""",
        [name, nth],
    )


def click_event(page, name, nth=0):
    page.mouse.click(*event_point(page, name, nth))
    settle(page)
