"""How quickly an editor gets its answers, through the real servers and their pipes.

    python -m benchmarks.editor [--rounds N]

Diagnostics are timed from sending a changed text to receiving them, against `npu_emu.assemble` on
the same text. A step is timed from its request until the client has what VS Code asks for at a
stop: the threads, the frames, the scopes and the registers, and in the last column the buffers too.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from typing import Any

import npu_emu
from npu_emu.program import EXAMPLES

from .measure import medians, print_table

DIAGNOSTICS_TARGET, STEP_TARGET_SECONDS = 3.0, 0.1
Json = dict[str, Any]


class Client:
    def __init__(self, command: str) -> None:
        words = [sys.executable, "-P", "-m", "npu_emu", command]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers = count(1)

    def send(self, **message: object) -> None:
        assert self.process.stdin
        body = json.dumps(message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def until(self, **members: object) -> Json:
        stream = self.process.stdout
        assert stream
        while True:
            length, *_ = iter(stream.readline, b"\r\n")
            message: Json = json.loads(stream.read(int(length.split()[1])))
            if members.items() <= message.items():
                return message

    def ask(self, command: str, **arguments: object) -> Json:
        """A request of the debug protocol."""
        seq = next(self._numbers)
        self.send(seq=seq, type="request", command=command, arguments=arguments)
        answer = self.until(request_seq=seq)
        assert answer["success"], answer
        return dict(answer["body"])


def diagnostics(client: Client, text: str, rounds: int) -> tuple[float, float]:
    """The seconds of `assemble`, and those of the diagnostics."""
    uri, versions = "untitled:kernel", count()

    def notify(method: str, **params: object) -> None:
        client.send(jsonrpc="2.0", method=f"textDocument/{method}", params=params)
        client.until(method="textDocument/publishDiagnostics")

    def change() -> None:
        document = {"uri": uri, "version": next(versions)}
        edited = f"{text}; {document['version']}\n"
        notify("didChange", textDocument=document, contentChanges=[{"text": edited}])

    def assemble() -> None:
        with suppress(npu_emu.AssemblyError):
            npu_emu.assemble(text)

    notify("didOpen", textDocument={"uri": uri, "languageId": "", "version": 0, "text": text})
    own, served = medians(assemble, change, rounds=rounds)
    return own, served


def steps(args: list[str], scopes: tuple[str, ...], steps: int) -> list[float]:
    """The seconds of each of so many steps forwards, and of as many back, from a later stop."""
    client = Client("dap")
    client.ask("launch", program=str(EXAMPLES / "matmul.s"), args=args, stopOnEntry=True)
    client.ask("configurationDone")
    client.until(event="stopped")
    times = []
    for command in ["stepIn"] * steps + ["stepBack"] * steps:
        start = time.perf_counter()
        client.ask(command, threadId=1)
        client.until(event="stopped")
        client.ask("threads")
        frame = client.ask("stackTrace", threadId=1)["stackFrames"][0]
        for scope in client.ask("scopes", frameId=frame["id"])["scopes"]:
            if scope["name"] in scopes:
                client.ask("variables", variablesReference=scope["variablesReference"])
        times.append(time.perf_counter() - start)
    client.process.communicate()
    return times


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    matmul = (EXAMPLES / "matmul.s").read_text()
    texts = {
        "add.s": (EXAMPLES / "add.s").read_text(),
        "matmul.s": matmul,
        "matmul.s with an error": matmul.replace("halt", "hlat"),
        "5,000 lines": ".kernel k\n" + "add x5, x5, 1\n" * 5000 + "halt\n.end\n",
    }
    client = Client("lsp")
    client.send(jsonrpc="2.0", id=0, method="initialize", params={"capabilities": {}})
    typed = {name: diagnostics(client, text, rounds) for name, text in texts.items()}
    client.process.communicate()
    print_table(
        ["Text", "`assemble`", "Diagnostics, against that"],
        ([name, f"{own * 1e3:.1f} ms", f"{lsp / own:.2f}x"] for name, (own, lsp) in typed.items()),
    )

    sizes = {"its default size": [], "2048 x 2048 x 2048": ["M=2048", "N=2048", "K=2048"]}
    stepped = {
        name: [
            steps(["--random", *dims], scopes, 10 * rounds)
            for scopes in (("Registers",), ("Registers", "Buffers"))
        ]
        for name, dims in sizes.items()
    }
    print()
    print_table(
        ["matmul.s at", "A step: median, slowest", "With the buffers open"],
        (
            [name, *(f"{statistics.median(t) * 1e3:.0f} ms, {max(t) * 1e3:.0f} ms" for t in both)]
            for name, both in stepped.items()
        ),
    )
    is_slow = any(lsp > DIAGNOSTICS_TARGET * own for own, lsp in typed.values())
    return is_slow or max(stepped["its default size"][0]) > STEP_TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
