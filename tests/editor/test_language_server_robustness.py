"""The language server with a client that misbehaves, and with text that is half typed."""

import random
import subprocess
import time

import pytest
from protocol import started

from support import PROGRAMS, need_module

need_module("pygls")

from npu_emu.asm.nesting import USAGE  # noqa: E402
from npu_emu.editor.lsp import completion, diagnostics, hover, navigation  # noqa: E402
from npu_emu.editor.lsp.project import Options, Place, Project  # noqa: E402
from npu_emu.editor.vocabulary import DIRECTIVE_SUMMARIES  # noqa: E402

START = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {}}}


def message(method, params, **more):
    return {"jsonrpc": "2.0", "method": method, "params": params, **more}


def opened(uri, text):
    item = {"uri": uri, "languageId": "npu-asm", "version": 0, "text": text}
    return message("textDocument/didOpen", {"textDocument": item})


def new_project():
    return Project(lambda words: Options({}, [], None, None))


def test_malformed_messages_and_missing_files_do_not_end_the_session():
    with started("lsp") as server:
        server.send(START, b"{not json", b"\xff", [], {"jsonrpc": "2.0"}, {"id": 1})
        server.send(message("textDocument/hover", {"position": "here"}, id=2))
        assert "error" in server.until(id=2)
        server.send(message("no/such", {}, id=3))
        assert "error" in server.until(id=3)
        place = {
            "textDocument": {"uri": "file:///no/k.s"},
            "position": {"line": 99, "character": 9},
        }
        server.send(message("textDocument/hover", place, id=4))
        assert server.until(id=4)["result"] is None
        for uri in ("file:///no/k.s", "untitled:Untitled-1"):
            server.send(opened(uri, '.include "absent.inc"\n\0\ud800'))
            published = server.until(method="textDocument/publishDiagnostics")["params"]
            assert published["uri"] == uri
            assert "cannot find" in published["diagnostics"][0]["message"]
        server.send(message("textDocument/completion", place, id=5))
        assert "result" in server.until(id=5)
        status, errors = server.hang_up()
        assert (status, "Traceback" in errors) == (0, False)


def test_a_run_ends_with_the_client(tmp_path):
    def runs():
        processes = subprocess.check_output(["ps", "-ewwo", "args"], text=True)
        return [line for line in processes.splitlines() if str(path) in line]

    path = tmp_path / "long.s"
    path.write_text(".kernel k\nspin: add x5, x5, 1\nbnez x5, spin\nhalt\n.end\n")
    with started("lsp") as server:
        server.send(START, opened(path.as_uri(), path.read_text()))
        deadline = time.monotonic() + 60
        while not runs():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert server.hang_up() == (0, "")
    assert runs() == []


def test_every_directive_is_described():
    assert [name for name in USAGE if name not in DIRECTIVE_SUMMARIES] == []


def test_every_feature_answers_on_damaged_text():
    rng, project = random.Random(1), new_project()
    texts = [
        path.read_text() for path in sorted(PROGRAMS.rglob("*.s")) + sorted(PROGRAMS.rglob("*.inc"))
    ]
    for _ in range(60):
        text = rng.choice(texts)
        for _ in range(rng.randrange(1, 5)):
            at = rng.randrange(len(text))
            junk = rng.choice(
                ["", ".", ",", "=", "[", '"', "\n.macro m ", "\n.if ", "\n.for ", "\n.end\n"]
            )
            text = text[:at] + junk + text[at + rng.choice([0, 1, 9, 200]) :]
        project.set_text("untitled:k", text)
        unit = project.unit("untitled:k")
        diagnostics.diagnostics_by_uri(project, [(unit, unit.findings)])
        for entry in navigation.outline(project, unit, unit.name):
            assert entry.range.start <= entry.selection_range.start <= entry.range.end
        for span, symbols in unit.analysis.references.uses.items():
            written = unit.line(span.file, span.line)[span.column - 1 :][: span.length]
            assert {symbol.name.text.partition(".")[0] for symbol in symbols} == {written}
        for _ in range(8):
            offset = min(at + rng.choice([0, 1, 3, rng.randrange(300)]), len(text))
            line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
            place = Place(unit, unit.name, line, column)
            for feature in (hover.hover, completion.complete, navigation.definition):
                feature(project, place)
            hover.signature_help(place)


@pytest.mark.parametrize("example", ["add", "softmax"])
def test_each_name_of_an_example_can_be_renamed(example):
    """A rename is refused if it misses a use, since the kernel then has an error."""
    project = new_project()
    project.set_text("untitled:k", (PROGRAMS / f"{example}.s").read_text())
    unit = project.unit("untitled:k")
    uses = unit.analysis.references.uses
    declared = {symbol.name.span for symbols in uses.values() for symbol in symbols}
    own = [span for span in declared if span.file == unit.name]
    assert len(own) > 5
    for span in own:
        assert navigation.rename(project, Place(unit, *span[:3]), "fresh").changes
