"""Uses the extension in real VS Code, as a user would, and saves a screenshot of each step.

    editors/vscode/build
    tools/set-up test
    .venv/bin/python editors/vscode/try_in_browser.py FOLDER [--code-server PATH]

It needs Chromium and code-server, which conda-forge has. code-server listens on the loopback
address only, with a password for this run, and keeps its files in a temporary folder.
"""

import argparse
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright

HERE = Path(__file__).resolve().parent
KERNEL = """\
; z = 2 * x, one tile at a time.  每次处理一块。
.default TILE, 256

.kernel twice
.dim    n, 1024
.in     x, f16[n]
.out    z, f16[n]
.buffer xs, ub, f16[TILE]

.for start, 0, n, TILE
        copy_gm_to_ub xs, x[start], sizeof(xs)
        vmuls.f16 xs, xs, 2.0, count=TILE
        pipe_barrier all
        copy_ub_to_gm z[start], xs, sizeof(xs)
        pipe_barrier all
.endfor
        halt
.end
"""
OTHER_ASSEMBLY = ".globl main\nmain:\n        ret\n"
SETTINGS = {
    "workbench.colorTheme": "Default Light Modern",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "files.autoSave": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "debug.toolBarLocation": "docked",
    "debug.internalConsoleOptions": "neverOpen",
}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def code_server(program: str, home: Path, password: str) -> Iterator[str]:
    """Yields its address."""
    command = [program, "--config", f"{home}/config.yaml", "--user-data-dir", f"{home}/data"]
    command += ["--extensions-dir", f"{home}/extensions"]
    environment = os.environ | {"PASSWORD": password, "EXTENSIONS_GALLERY": "{}"}
    # conda-forge's code-server needs the Node.js that is installed beside it.
    environment["PATH"] = f"{Path(program).parent}{os.pathsep}{environment['PATH']}"
    install = [*command, "--install-extension", str(HERE / "npu-emu.vsix")]
    subprocess.run(install, env=environment, check=True, capture_output=True)
    command += ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    command += ["--disable-workspace-trust", "--disable-proxy", str(home / "kernels")]
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            assert server.stdout
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            yield next(filter(None, addresses))[0]
        finally:
            os.killpg(server.pid, signal.SIGTERM)


class Editor:
    def __init__(self, page: Page, shots: Path) -> None:
        self.page, self.keys, self._shots = page, page.keyboard, shots

    def shoot(self, name: str) -> None:
        self.page.wait_for_timeout(700)  # for animations
        self.page.screenshot(path=self._shots / f"{name}.png")
        print(name, flush=True)

    def open(self, name: str) -> None:
        self.page.get_by_role("treeitem", name=name).first.dblclick()
        expect(self.page.locator(".tab.active")).to_contain_text(name)

    def command(self, text: str) -> None:
        self.keys.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{text}")
        expect(self.page.locator(".quick-input-list .focused")).to_contain_text(text)
        self.keys.press("Enter")

    def word(self, text: str) -> Locator:
        return self.page.locator(".editor-instance .view-line").get_by_text(text).first

    def variable(self, name: str) -> Locator:
        return self.page.locator(".debug-variables").get_by_role("treeitem", name=re.compile(name))

    def expect_stop(self, line: int) -> None:
        frame = self.page.locator(".debug-call-stack .stack-frame .line-number")
        expect(frame.first).to_have_text(f"{line}:1")

    def expect_language(self, name: str) -> None:
        expect(self.page.locator("[id='status.editor.mode']")).to_have_text(name)


def mend_the_race(editor: Editor, kernel: Path) -> None:
    page = editor.page
    editor.open("other.s")
    editor.expect_language("Plain Text")
    editor.open("twice.s")
    editor.expect_language("NPU Assembly")
    expect(page.locator(".squiggly-error").first).to_be_visible()
    editor.word("vmuls").hover()
    expect(page.locator(".monaco-hover:visible")).to_contain_text("the other access is this write")
    editor.shoot("race")
    editor.word("vmuls").click()
    editor.keys.press("Escape")
    page.locator(".editor-instance [class*='codicon-'][class*='lightbulb']").first.click()
    expect(page.locator(".action-widget:visible")).to_contain_text("set_flag mte2, v")
    editor.shoot("quick-fix")
    editor.keys.press("Enter")
    expect(editor.word("wait_flag")).to_be_visible()
    editor.keys.press("Control+s")
    expect(page.locator(".tab.dirty")).to_have_count(0)
    expect(page.locator(".view-line", has_text="wait_flag")).to_contain_text("stalled")
    expect(page.locator(".squiggly-error")).to_have_count(0)
    assert "wait_flag mte2, v" in kernel.read_text()
    editor.shoot("mended")


def step_through(editor: Editor, kernel: Path) -> None:
    page, lines = editor.page, kernel.read_text().split("\n")
    multiply = next(number for number, line in enumerate(lines, 1) if "vmuls" in line)
    editor.word("pipe_barrier").click()
    editor.keys.press("F9")
    editor.keys.press("F5")
    editor.expect_stop(multiply + 1)
    editor.variable("Scope Buffers").click()
    expect(editor.variable("^xs, value")).to_be_visible()
    after = first_element(editor)
    editor.shoot("breakpoint")
    step_back = page.get_by_role("button", name="Step Back")
    step_back.click()
    editor.expect_stop(multiply)
    expect(editor.variable("^xs, value")).not_to_contain_text(f"[{after},")
    before = first_element(editor)
    assert abs(after - 2 * before) <= abs(after) / 500, (before, after)
    editor.command("Focus on Debug Console View")
    page.locator(".repl-input-wrapper .view-lines").click()
    expect(page.locator(".repl-input-wrapper .monaco-editor.focused")).to_be_visible()
    editor.keys.type("who xs[0] ")
    editor.keys.press("Escape")
    editor.keys.press("Enter")
    expect(page.locator(".repl")).to_contain_text("xs[0] was last written by")
    editor.shoot("step-back")
    editor.command("Open Disassembly View")
    expect(page.locator(".disassembly-view, .editor-instance .monaco-table")).to_contain_text(
        "vmuls"
    )
    editor.shoot("disassembly")
    page.locator(".tab.active").click(button="middle")
    editor.keys.press("Shift+F5")
    expect(step_back).to_be_hidden()


def first_element(editor: Editor) -> float:
    text = editor.variable("^xs, value").locator(".value").inner_text()
    return float(text.lstrip("[").partition(",")[0])


def show_timeline(editor: Editor) -> None:
    editor.word("halt").click()
    editor.command("Show the Profile's Timeline")
    inside = editor.page.frame_locator("iframe.webview").frame_locator("#active-frame")
    expect(inside.locator("canvas").first).to_be_visible()
    editor.shoot("timeline")


def lose_the_tool(editor: Editor, settings: Path) -> None:
    settings.write_text(json.dumps({"npu-emu.path": "no-such-npu-emu"}))
    expect(editor.page.locator(".notifications-toasts")).to_contain_text("is not installed")
    editor.shoot("not-installed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the screenshots")
    parser.add_argument("--code-server", default=shutil.which("code-server"))
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    args = parser.parse_args()
    if not (args.code_server and args.chromium):
        parser.error("code-server or chromium is not on the PATH; give its path")
    args.folder.mkdir(parents=True, exist_ok=True)
    password = secrets.token_hex()
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home = Path(name)
        kernel, settings = home / "kernels/twice.s", home / "data/Machine/settings.json"
        for path, text in (
            (kernel, KERNEL),
            (kernel.with_name("other.s"), OTHER_ASSEMBLY),
            (settings, json.dumps({"npu-emu.path": str(HERE.parent.parent / "npu-emu")})),
            (home / "data/User/settings.json", json.dumps(SETTINGS)),
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        with code_server(args.code_server, home, password) as address, sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=args.chromium, args=QUIET)
            page = browser.new_page(viewport={"width": 1200, "height": 700})
            page.set_default_timeout(60_000)
            page.goto(address)
            page.get_by_placeholder("PASSWORD").fill(password)
            page.keyboard.press("Enter")
            editor = Editor(page, args.folder)
            try:
                mend_the_race(editor, kernel)
                step_through(editor, kernel)
                show_timeline(editor)
                lose_the_tool(editor, settings)
            except Exception:
                editor.shoot("failure")
                shutil.copytree(home / "data/logs", args.folder / "logs", dirs_exist_ok=True)
                raise


if __name__ == "__main__":
    main()
