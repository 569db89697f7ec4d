"""The language server, as one process with the capabilities of a real client."""

import ast
import asyncio
import itertools
from pathlib import Path

import pytest

from support import COMMAND, PROGRAMS, ROOT, need_module

pytest_lsp = need_module("pytest_lsp")
pytest_asyncio = need_module("pytest_asyncio")
types = need_module("lsprotocol.types")
JsonRpcException = need_module("pygls.exceptions").JsonRpcException
pytestmark = pytest.mark.asyncio(loop_scope="module")

KERNEL = """\
.include "tiles.inc"
.default TILE, 64

.kernel twice
.dim    n, 64
.in     x, f16[n]
.out    z, f16[n]
; The tile in flight.
.buffer xs, ub, f16[2, TILE]
.reg    left
        mv      left, n
again:  load    xs[0], x, bytes=TILE * 2
.if TILE > 1000
        vadd.f16 xs, xs, xs, count=TILE
.endif
        copy_ub_to_gm z, xs[0], TILE * 2
        sub     left, left, TILE
        bgt     left, 0, again
        halt
.end
"""
INCLUDE = """\
; Loads a tile, and waits for it.
.macro load dst, src, bytes=32
        copy_gm_to_ub dst, src, bytes
        pipe_barrier all
.endm
.macro unused
        vdup.f16 xs, 0.0, count=TILE
.endm
"""
RACY = (ROOT / "tests/debugger/kernels/tiles.s").read_text().replace("RACY, 0", "RACY, 1")
EVERYWHERE = types.Range(types.Position(0, 0), types.Position(9999, 0))


def units(text):
    return len(text.encode("utf-16-le")) // 2


def applied(text, edits):
    lines = [line.encode("utf-16-le") for line in text.split("\n")]
    for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
        start, end = edit.range.start, edit.range.end
        line, new = lines[start.line], edit.new_text.encode("utf-16-le")
        lines[start.line] = line[: 2 * start.character] + new + line[2 * end.character :]
    return "\n".join(line.decode("utf-16-le") for line in lines)


class File:
    def __init__(self, client, path, text):
        self.client, self.path, self.text, self.uri = client, path, text, path.as_uri()
        self.id, self._versions = types.TextDocumentIdentifier(self.uri), itertools.count(1)

    def open(self):
        item = types.TextDocumentItem(self.uri, "npu-asm", 0, self.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self

    def type(self, text):
        self.text = text
        version = types.VersionedTextDocumentIdentifier(next(self._versions), self.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))

    def save(self):
        self.path.write_text(self.text)
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.id))

    def at(self, marked):
        """The position of the | in some text that the file holds."""
        before = self.text[: self.text.index(marked.replace("|", "")) + marked.index("|")]
        return types.Position(before.count("\n"), units(before.rpartition("\n")[2]))

    def under(self, span):
        line = self.text.split("\n")[span.start.line].encode("utf-16-le")
        return line[2 * span.start.character : 2 * span.end.character].decode("utf-16-le")

    async def ask(self, method, marked=None, **params):
        position = {"position": self.at(marked)} if marked else {}
        name = f"textDocument/{method}"
        params = types.METHOD_TO_TYPES[name][2](text_document=self.id, **position, **params)
        return await self.client.protocol.send_request_async(name, params)

    async def eventually(self, look):
        for _ in range(3000):
            if found := await look():
                return found
            await asyncio.sleep(0.01)
        pytest.fail(f"nothing came; the diagnostics are {self.client.diagnostics.get(self.uri)}")

    async def diagnostics(self, code="assembly"):
        """Waits until there are some of this kind, or with None until there are none at all."""

        async def look():
            found = self.client.diagnostics.get(self.uri)
            if code is None:
                return found is not None and not found
            return [each for each in found or () if each.code == code]

        return await self.eventually(look)

    async def hover(self, marked):
        return (await self.ask("hover", marked)).contents.value

    async def completions(self, line):
        """With a line being typed before the kernel's `halt`."""
        self.type(KERNEL.replace("        halt", f"{line}\n        halt"))
        return [item.label for item in await self.ask("completion", f"{line}|\n        halt")]

    async def fix(self, diagnostic):
        context = types.CodeActionContext([diagnostic])
        actions = await self.ask("codeAction", range=diagnostic.range, context=context)
        actions = [action for action in actions if isinstance(action, types.CodeAction)]
        return [a for a in actions if a.diagnostics[0].message == diagnostic.message]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def client():
    client = await pytest_lsp.ClientServerConfig([*COMMAND, "lsp"]).start()
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await client.initialize_session(types.InitializeParams(capabilities))
    yield client
    await client.shutdown_session()
    await client.stop()


def configure(client, **settings):
    change = types.DidChangeConfigurationParams({"npu-emu": settings})
    client.workspace_did_change_configuration(change)


@pytest_asyncio.fixture(loop_scope="module")
async def files(client, tmp_path):
    """Writes a file, and gives it unopened. Nothing is run unless a test asks for it."""
    made = []

    def make(name, text):
        (tmp_path / name).write_text(text)
        made.append(File(client, tmp_path / name, text))
        return made[-1]

    configure(client, runOnSave=False)
    yield make
    for file in made:
        client.text_document_did_close(types.DidCloseTextDocumentParams(file.id))


@pytest_asyncio.fixture(loop_scope="module")
async def pair(files):
    include = files("tiles.inc", INCLUDE)
    return files("twice.s", KERNEL).open(), include


async def test_errors_come_from_unsaved_text_and_through_includes(pair):
    kernel, include = pair
    await kernel.diagnostics(None)
    kernel.type(KERNEL.replace("sub     left", "sub     lfet"))
    [error] = await kernel.diagnostics()
    assert (kernel.under(error.range), error.severity) == ("lfet", types.DiagnosticSeverity.Error)
    [action] = await kernel.fix(error)
    kernel.type(applied(kernel.text, action.edit.changes[kernel.uri]))
    assert kernel.text == KERNEL
    await kernel.diagnostics(None)

    include.open().type(INCLUDE.replace("pipe_barrier all", "pipe_barrier al"))
    [error] = await kernel.diagnostics()
    assert kernel.under(error.range) == "load"
    inside = error.related_information[0].location
    assert (inside.uri, include.under(inside.range)) == (include.uri, "al")
    include.type(INCLUDE + ".equ A, )\n")
    assert include.under((await include.diagnostics())[0].range) == ")"
    await kernel.ask("documentSymbol")  # its answer comes after the kernel's new diagnostics
    assert kernel.under((await kernel.diagnostics())[0].range) == '"tiles.inc"'


async def test_an_include_file_alone_is_judged_only_by_its_syntax(files):
    include = files("alone.inc", ".equ HALF, TILE / 2\n").open()
    await include.diagnostics(None)
    include.type(".macro m\n")
    assert ".endm" in (await include.diagnostics())[0].message


async def test_positions_are_right_after_wide_characters(files):
    text = '.kernel k\r\n.reg 计数\f\r\nprint "结果😀 {} {}", 计数, 没有 ; 注释\r\nhalt\r\n.end\r\n'
    file = files("核 函数#1.s", text).open()
    [error] = await file.diagnostics()
    assert (error.range.start.line, file.under(error.range)) == (2, "没有")
    edit = await file.ask("rename", "计|数, 没有", new_name="count")
    assert applied(text, edit.changes[file.uri]) == text.replace("计数", "count")


async def test_hover(pair):
    kernel, _ = pair
    assert "= 64 (0x40)" in await kernel.hover("bytes=TI|LE")
    buffer = await kernel.hover("z, x|s[0]")
    assert "The tile in flight" in buffer
    assert "address 0x10000000, offset 0, 256 bytes" in buffer
    assert "register x3" in await kernel.hover("sub     le|ft")
    assert "Loads a tile, and waits for it" in await kernel.hover("lo|ad ")
    assert "Pipe:       mte3" in await kernel.hover("copy_ub_|to_gm")
    assert "count: " in await kernel.hover("cou|nt=")
    assert "name, memory, type[dims]" in await kernel.hover(".buf|fer")
    assert await kernel.ask("hover", "in fli|ght") is None


async def test_completion(pair):
    kernel, _ = pair
    assert {"vadd", "load", "copy_gm_to_ub"} <= set(await kernel.completions("done: va"))
    assert ".endfor" in await kernel.completions(".")
    assert {"f16", "f32"} <= set(await kernel.completions("vadd."))
    assert "f16.f32" in await kernel.completions("vconv.f16.")
    pipes = set(await kernel.completions("set_flag mte2, "))
    assert {"v", "mte3", "id="} <= pipes
    assert "xs" not in pipes
    assert (await kernel.completions("j ag"))[0] == "again"
    names = await kernel.completions("vadd.f16 xs[0, 1], ")
    assert {"xs", "TILE", "left", "x", "sizeof", "count="} <= set(names)
    assert "again" not in names
    by_name = await kernel.completions("vadd.f16 xs, xs, xs, count=1,\n    re")
    assert "repeat=" in by_name
    assert not {"count=", "xs"} & set(by_name)
    assert "bytes=" in await kernel.completions("load xs, x, ")
    assert "l0c" in await kernel.completions(".buffer b, ")
    assert await kernel.completions("nop ; va") == await kernel.completions('print "va') == []
    kernel.type(KERNEL.replace("halt", ".for row, 0, 4\nadd left, \n.endfor\nadd left,  \nhalt"))
    for marked, is_visible in (("add left, |\n.endfor", True), ("add left,  |\nhalt", False)):
        assert ("row" in [i.label for i in await kernel.ask("completion", marked)]) == is_visible


@pytest.mark.parametrize(
    ("marked", "active"),
    [
        ("xs, xs, |xs, count", "src1"),
        ("count=|TILE", "count="),
        ("xs[0], |x, bytes", "src"),
        ("bytes=TILE| *", "[bytes]"),
        ("f16[2, |TILE]", "type[dims]"),
    ],
)
async def test_signature_help(pair, marked, active):
    answer = await pair[0].ask("signatureHelp", marked)
    [signature] = answer.signatures
    assert signature.label[slice(*signature.parameters[answer.active_parameter].label)] == active


async def test_definition_references_and_outline_of_a_broken_file(pair):
    kernel, include = pair
    kernel.type(KERNEL.replace("sub     left, left, TILE", "sub left left, TILE +"))
    [macro] = await kernel.ask("definition", "lo|ad ")
    assert (macro.uri, include.under(macro.range)) == (include.uri, "load")
    assert (await kernel.ask("definition", "tiles.|inc"))[0].uri == include.uri
    assert (await kernel.ask("definition", "0, ag|ain"))[0].range.start == kernel.at("|again:")
    context = types.ReferenceContext(include_declaration=False)
    uses = await kernel.ask("references", ".reg    le|ft", context=context)
    assert [use.range.start.line + 1 for use in uses] == [11, 17, 17, 18]
    constant, body = await kernel.ask("documentSymbol")
    assert (constant.name, body.name, body.range.end.line) == ("TILE", "twice", 19)
    assert [child.name for child in body.children] == ["n", "x", "z", "xs", "left", "again"]


async def test_rename_reaches_skipped_branches_and_closed_files(pair, files):
    kernel, include = pair
    other = files("other.s", KERNEL.replace("twice", "other"))
    edit = await kernel.ask("rename", ".default TI|LE", new_name="SIZE")
    assert applied(KERNEL, edit.changes[kernel.uri]) == KERNEL.replace("TILE", "SIZE")
    edit = await kernel.ask("rename", "by|tes=", new_name="length")
    assert set(edit.changes) == {kernel.uri, include.uri, other.uri}
    for file in (kernel, include, other):
        assert applied(file.text, edit.changes[file.uri]) == file.text.replace("bytes", "length")


@pytest.mark.parametrize(
    ("marked", "name", "reason"),
    [
        (".reg    le|ft", "xs", "already defined"),
        (".reg    le|ft", "TILE", "would"),
        (".reg    le|ft", "x5", "is a register"),
        (".reg    le|ft", "two words", "not a name"),
        ("ha|lt", "stop", "no name of yours"),
    ],
)
async def test_a_rename_that_would_change_the_meaning_is_refused(pair, marked, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        await pair[0].ask("rename", marked, new_name=name)


async def test_a_race_is_shown_on_save_and_its_fix_cures_it(client, files):
    configure(client, runSeconds=120)
    file = files("racy.s", RACY).open()
    races = await file.diagnostics("race")
    race = next(each for each in races if "while vadd" in each.message and "reads" in each.message)
    assert file.under(race.range) == "copy_ub_to_gm"
    assert file.under(race.related_information[0].location.range) == "vadd.f16"
    action = (await file.fix(race))[0]
    file.type(applied(RACY, action.edit.changes[file.uri]))
    await file.diagnostics(None)
    assert not await file.ask("inlayHint", range=EVERYWHERE)
    file.save()
    hints = await file.eventually(lambda: file.ask("inlayHint", range=EVERYWHERE))
    labels = {hint.position.line: hint.label for hint in hints}
    assert labels[file.at("|.kernel").line].endswith(" cycles on davinci")
    assert "stalled" in labels[file.at("|wait_flag mte2").line]
    assert list(client.diagnostics[file.uri]) == []


async def test_a_deadlock_is_mended_by_the_command_fix(client, files):
    configure(client, runSeconds=120)
    right = RACY.replace("RACY, 1", "RACY, 0")
    file = files("stuck.s", right.replace("        set_flag  mte2, v, 0\n", "")).open()
    edits = []

    @client.feature(types.WORKSPACE_APPLY_EDIT)
    def apply(params):
        edits.extend(params.edit.changes[file.uri])
        return types.ApplyWorkspaceEditResult(applied=True)

    [deadlock] = await file.diagnostics("deadlock")
    context = types.CodeActionContext([deadlock])
    action = (await file.ask("codeAction", range=deadlock.range, context=context))[-1]
    # lsprotocol reads any action that has a command as a bare Command, with that as its text.
    command = ast.literal_eval(action.command)
    request = types.ExecuteCommandParams(command["command"], command["arguments"])
    await client.workspace_execute_command_async(request)
    assert applied(file.text, edits).split() == right.split()


async def test_hints_show_what_sync_auto_inserted(files):
    body = "copy_gm_to_ub xs, x, 32 ; 读入😀\nvabs.f16 xs, xs, count=16\nhalt\n.end\n"
    file = files(
        "auto.s", f".kernel k\n.sync auto\n.in x, f16[16]\n.buffer xs, ub, f16[16]\n{body}"
    )
    hints = await file.open().ask("inlayHint", range=EVERYWHERE)
    assert [(hint.position, hint.label.strip()) for hint in hints] == [
        (file.at("😀|"), "after: set_flag mte2, v, 0"),
        (file.at("count=16|"), "before: wait_flag mte2, v, 0"),
    ]
    assert "orders line 6 after line 5" in hints[0].tooltip


async def test_a_run_has_a_budget_and_takes_arguments_from_a_comment(client, files):
    configure(client, runSeconds=0.01)
    file = files("slow.s", "; npu-emu: -D RACY=0 n=128\n" + RACY).open()
    [warning] = await file.diagnostics("launch")
    assert "tiles was not checked: it takes over 0.01 s" in warning.message
    file.type("; npu-emu: --html page.html\n" + RACY)
    await file.ask("documentSymbol")

    async def refused():
        return any("--html" in each.message for each in client.diagnostics[file.uri])

    await file.eventually(refused)


async def test_a_kernel_runs_on_a_chip_that_can_take_it(client, files):
    file = files("mixed.s", (PROGRAMS / "matmul_gelu.s").read_text()).open()
    params = types.TextDocumentPositionParams(file.id, file.at("|.entry"))
    words = await client.protocol.send_request_async("npu-emu/runArguments", params)
    assert words == ["--random", "--kernel", "matmul_gelu", "--chip", "910b"]


async def test_the_library_is_not_renamed(files):
    file = files("matmul.s", (PROGRAMS / "matmul_gelu.s").read_text()).open()
    [place] = await file.ask("definition", " tiled_|matmul ")
    assert Path(place.uri).suffix == ".inc"
    with pytest.raises(JsonRpcException, match="library"):
        await file.ask("rename", " tiled_|matmul ", new_name="mine")
