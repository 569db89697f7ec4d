"""The real prompt, through a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from support import COMMAND

ENDLESS = """.kernel spin
.reg    counter
        li      counter, 40
        print   "spinning"
again:  add     counter, counter, 1
        j       again
.end
"""
UP, ENTER, CTRL_C, CTRL_D = "\x1b[A", "\r", "\x03", "\x04"
PATIENCE = 120  # seconds, only so that a failure cannot hang


class Terminal:
    def __init__(self, folder, *flags):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        settings = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "XDG_STATE_HOME": str(folder)}
        self.process = subprocess.Popen(
            [*COMMAND, "debug", "spin.s", *flags],
            cwd=folder,
            env=os.environ | settings,
            stdin=child,
            stdout=child,
            stderr=child,
            start_new_session=True,
            # Ctrl-C reaches only a process whose controlling terminal this is.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(child)
        self.unread = ""

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        while text not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            seen = self.unread + os.read(self.fd, 4096).decode()
            self.unread = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", seen)
        self.unread = self.unread.partition(text)[2]

    def wait_for_work(self):
        """Until the debugger has spent a while on a command, however busy the host is."""

        def ticks():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
            return int(fields[11])

        enough, deadline = ticks() + os.sysconf("SC_CLK_TCK") // 3, time.monotonic() + PATIENCE
        while ticks() < enough:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def ask(self, keys, text, prompt="(settled)"):
        self.type(keys)
        self.expect(text)
        self.expect(prompt)


@pytest.fixture
def open_terminal(tmp_path):
    (tmp_path / "spin.s").write_text(ENDLESS)
    opened = []

    def start(*flags):
        opened.append(Terminal(tmp_path, *flags))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.fd)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_conversation(open_terminal):
    terminal = open_terminal("--max-cycles", "1e14")
    terminal.ask("", "=>   3")
    terminal.ask("s" + ENTER, "counter = 40")
    terminal.ask(ENTER, "spinning")
    terminal.ask("pri\t coun\t + 2" + ENTER, "counter + 2 = 42")
    terminal.ask("stpe" + ENTER, "did you mean step?")
    terminal.ask("tick 9" + ENTER, "changed", prompt="(in-flight)")

    terminal.type("continue" + ENTER)
    terminal.wait_for_work()
    terminal.ask(CTRL_C, "Interrupted", prompt="(in-flight)")
    terminal.ask("p counter > 100" + ENTER, "counter > 100 = 1", prompt="(in-flight)")
    terminal.type(CTRL_D)
    assert terminal.process.wait(PATIENCE) == 0

    later = open_terminal("-ex", "step")
    later.ask("", "counter = 40")
    later.ask(UP + ENTER, "counter > 100 = 0")
    later.type("q" + ENTER)
    assert later.process.wait(PATIENCE) == 0
