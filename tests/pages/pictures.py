"""Redraws the manual's screenshots in docs/images. Run it as a script."""

import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from browser import chromium, click_event, new_page, open_file, settle

import npu_emu

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "docs/images"


def timeline(page, path):
    with chdir(ROOT / "programs"):
        npu_emu.load("matmul.s").profile(timing_only=True).save_html(path)
    open_file(page, path, "#0-3300", height=740)
    page.add_style_tag(content="footer { height: 236px }")
    settle(page)
    click_event(page, "mmad.f16", 2)
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "timeline.png")


def arrays(page, path):
    for name, shape, address in (
        ("output-stationary", (4, 4, 4), "#dataflow=os&cycle=4"),
        ("weight-stationary", (4, 4, 4), "#dataflow=ws&cycle=9"),
        ("cube", (48, 48, 48), "#dataflow=cube&cycle=14"),
    ):
        npu_emu.systolic(*shape, array="4x4").save_html(path.with_stem(name))
        open_file(page, path.with_stem(name), address, width=1000, height=720)
        page.screenshot(path=IMAGES / f"{name}.png")


def tile(page, path):
    text = (ROOT / "docs/fractals-and-arrays.md").read_text(encoding="utf-8")
    source = re.search(r"```asm\n(.*?)```", text, re.DOTALL)[1]
    npu_emu.Debugger(npu_emu.assemble(source)).save_tile(path)
    open_file(page, path, "#i=18&j=37&p=21", height=740)
    page.screenshot(path=IMAGES / "tile.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium(shutil.which("chromium")) as browser:
        for draw in (timeline, arrays, tile):
            draw(new_page(browser), Path(folder, f"{draw.__name__}.html"))
