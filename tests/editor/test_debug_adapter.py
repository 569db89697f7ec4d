"""The debug adapter: with VS Code's test client, and with a client that misbehaves."""

import os
import subprocess
import sys
from pathlib import Path

from protocol import started

from support import ROOT, missing, need_program

SPIN = ".kernel k\nspin: add x5, x5, 1\nj spin\n.end\n"


def request(seq, command, arguments=None):
    return {"seq": seq, "type": "request", "command": command, "arguments": arguments}


def test_with_the_client_of_vs_code():
    node = need_program("node")
    if not (ROOT / "node_modules/@vscode/debugadapter-testsupport").exists():
        missing("@vscode/debugadapter-testsupport (run tools/set-up-node)")
    environment = os.environ | {"NPU_EMU": str(Path(sys.executable).with_name("npu-emu"))}
    command = [node, "--test", "--test-force-exit", Path(__file__).with_name("adapter.test.mjs")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr


def test_malformed_messages_do_not_end_the_session():
    with started("dap") as adapter:
        adapter.write(b"hello\r\n\r\n\xff\xfe\nContent-Length: 99999999999\r\n\r\n")
        adapter.send(b"{not json", b"\xff", b"[" * 100_000, [], {"type": "request", "seq": "1"})
        launch = {"program": str(ROOT / "tests/debugger/kernels/calls.s"), "stopOnEntry": True}
        adapter.send(request(1, "continue"), request(2, "launch", launch))
        assert adapter.until(request_seq=1)["message"] == "no kernel has been launched"
        refused = [
            ("evaluate", 5),
            ("evaluate", {"expression": ["x5"]}),
            ("evaluate", {"expression": "x5", "frameId": 99}),
            ("stackTrace", {"threadId": -3}),
            ("stackTrace", {"threadId": True}),
            ("variables", {"variablesReference": 7}),
            ("setBreakpoints", {"source": {"path": "a"}, "breakpoints": [3]}),
            ("readMemory", {"memoryReference": "far", "count": 1}),
            ("readMemory", {"memoryReference": "0", "count": -1}),
            ("disassemble", {"memoryReference": "0", "instructionCount": 10**12}),
            ("source", {"sourceReference": 9}),
            ("exceptionInfo", {}),
            ("launch", launch),
            ("attach", {}),
        ]
        for seq, (command, arguments) in enumerate(refused, 3):
            adapter.send(request(seq, command, arguments))
            answer = adapter.until(request_seq=seq)
            assert not answer["success"]
            assert "internal error" not in answer["message"]
        adapter.send(request(98, "evaluate", {"expression": "1 + 1"}), request(99, "disconnect"))
        assert adapter.until(request_seq=98)["body"]["result"] == "2"
        assert (adapter.process.wait(30), adapter.process.stderr.read()) == (0, b"")


def test_it_ends_quietly_when_the_client_vanishes_during_a_run(tmp_path):
    (tmp_path / "spin.s").write_text(SPIN)
    launch = {"program": "spin.s", "cwd": str(tmp_path), "args": ["--max-cycles", "1e14"]}
    with started("dap") as adapter:
        adapter.send(request(1, "launch", launch), request(2, "configurationDone"))
        assert adapter.until(request_seq=1)["success"]
        adapter.until(request_seq=2)
        adapter.write(b"Content-Length: 50\r\n\r\n{")
        assert adapter.hang_up() == (0, "")
