"""Keeps the project and its diagnostics up to date, and hands requests to the features."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.exceptions import FeatureRequestError, JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from ...diag.findings import Finding
from ...version import __version__
from . import completion, diagnostics, fixing, hints, hover, navigation, runs
from .project import OptionParser, Place, Project, Settings, Unit, name_of

# An analysis that is not quick waits for a pause in the typing.
_QUICK_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 0.3


def serve(reader: BinaryIO, writer: BinaryIO, parse_options: OptionParser) -> None:
    """Returns when the client says `exit`, or closes its end."""
    # pygls logs a traceback for each bad message. `report_server_error` gives one line instead.
    logging.disable(logging.CRITICAL)
    server = Server(parse_options)
    _follow_documents(server)
    _answer_requests(server)
    server.start_io(reader, writer)


class _Protocol(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls leaves a request with malformed parameters unanswered."""
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "method" in data and isinstance(data.get("id"), int | str):
                self._send_response(data["id"], error=error.to_response_error())
            raise


class Server(LanguageServer):
    def __init__(self, parse_options: OptionParser) -> None:
        # Whole texts, because pygls and the protocol disagree about which characters end a line.
        whole = types.TextDocumentSyncKind.Full
        super().__init__("npu-emu", __version__, whole, protocol_cls=_Protocol)
        self.project = Project(parse_options)
        self._runs: dict[str, runs.Run] = {}  # the last that ended, by the unit's name
        self._started: dict[str, tuple[runs.Run, asyncio.Task[None]]] = {}
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._changed: set[str] = set()  # the files whose client waits for news
        self._timer: asyncio.TimerHandle | None = None
        self._analysis_seconds = 0.0

    def report_server_error(self, error: Exception, source: object) -> None:
        if source is not FeatureRequestError:  # the answer to a request holds its error
            print(f"npu-emu lsp: a message was ignored: {error}", file=sys.stderr)

    # ---- Diagnostics

    def run_of(self, unit: Unit) -> runs.Run | None:
        run = self._runs.get(unit.name)
        return run if run and run.holds_for(unit) else None

    def findings_of(self, unit: Unit) -> list[Finding]:
        run = self.run_of(unit)
        return [*unit.findings, *(run.findings if run else ())]

    def publish_soon(self, uri: str) -> None:
        if self._timer:
            self._timer.cancel()
        self._changed.add(uri)
        cost = self._analysis_seconds
        pause = 0 if cost < _QUICK_SECONDS else min(cost / 2, _LONGEST_PAUSE_SECONDS)
        self._timer = asyncio.get_running_loop().call_later(pause, self.publish)

    def publish(self) -> None:
        started = time.monotonic()
        findings = [(unit, self.findings_of(unit)) for unit in self.project.units()]
        self._analysis_seconds = time.monotonic() - started
        found = diagnostics.diagnostics_by_uri(self.project, findings)
        for uri in {*found, *self._published, *self._changed}:
            if uri in self._changed or found.get(uri, []) != self._published.get(uri, []):
                params = types.PublishDiagnosticsParams(uri, found.get(uri, []))
                self.text_document_publish_diagnostics(params)
        self._published, self._changed = found, set()

    # ---- Runs

    def start_runs(self, uri: str) -> None:
        """Of the kernels that hold a file, if all their files are as on disk."""
        for unit, _ in self.project.units_with(uri) if self.project.settings.run_on_save else ():
            run, task = self._started.get(unit.name, (None, None))
            is_running = run and task and run.holds_for(unit) and not task.done()
            if not is_running and runs.kernels_to_run(unit) and runs.is_saved(unit):
                self._cancel_run(unit.name)
                run = runs.Run(unit.analysis.sources, unit.words)
                self._started[unit.name] = run, asyncio.create_task(self._run(unit, run))

    def cancel_runs(self, uri: str) -> None:
        """Before a file changes or closes."""
        for unit in self.project.analysed_with(uri):
            self._cancel_run(unit.name)

    def _cancel_run(self, name: str) -> None:
        if name in self._started:
            self._started.pop(name)[1].cancel()

    async def _run(self, unit: Unit, run: runs.Run) -> None:
        await run.carry_out(unit, self.project.settings.run_seconds)
        self._runs[unit.name] = run
        self.publish()
        self.refresh_hints()

    async def mend(self, uri: str, line: int) -> str:
        """Has the client apply what `npu-emu fix` changes. Returns what went wrong, if anything."""
        unit = self.project.unit(uri)
        if not runs.is_saved(unit):
            return "Save the kernel first."
        try:
            edits = await fixing.mending_edits(unit, runs.kernel_at(unit, line))
        except TimeoutError:
            return f"npu-emu fix did not finish in {fixing.SECONDS} s."
        if not edits:
            return "npu-emu fix changed nothing; in a terminal, it says why."
        is_open = uri in self.project.open_uris
        if not is_open or self.project.unit(uri).analysis.sources != unit.analysis.sources:
            return "The file has changed since npu-emu fix began."
        edit = types.WorkspaceEdit({uri: edits})
        await self.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, "npu-emu fix"))
        return ""

    def refresh_hints(self) -> None:
        workspace = self.client_capabilities.workspace
        if workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)


def _follow_documents(server: Server) -> None:
    project = server.project

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        project.settings = Settings.of(params.initialization_options)
        project.encoding = types.PositionEncodingKind(server.workspace.position_encoding).value
        roots = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri or ""]
        project.folders = [Path(name_of(uri)) for uri in roots if uri]

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configure(params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and "npu-emu" in params.settings:
            project.settings = Settings.of(params.settings["npu-emu"])
            start_again(None)

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def start_again(_: object) -> None:
        project.forget_analyses()
        server.publish()
        server.refresh_hints()
        for uri in project.open_uris:
            if not server.run_of(project.unit(uri)):
                server.start_runs(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        uri = params.text_document.uri
        project.set_text(uri, params.text_document.text)
        server.publish_soon(uri)
        server.start_runs(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        server.cancel_runs(uri)
        project.set_text(uri, server.workspace.get_text_document(uri).source)
        server.publish_soon(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        project.forget_analyses()  # the file may be one that was missing
        server.publish()
        server.start_runs(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        server.cancel_runs(params.text_document.uri)
        project.set_text(params.text_document.uri, None)
        server.publish()


def _lines_of(span: types.Range) -> range:
    """Counted from 1."""
    return range(span.start.line + 1, span.end.line + 2)


def _answer_requests(server: Server) -> None:
    project = server.project

    def at_place(
        method: str, answer: Callable[[Place, Any], object], options: object = None
    ) -> None:
        @server.feature(method, options)
        def handler(params: Any) -> object:
            place = project.place(params.text_document.uri, params.position)
            return place and answer(place, params)

    def prepare_rename(place: Place, _: object) -> types.Range | None:
        span = navigation.name_at(place)
        return span and project.range(place.unit, span)

    def answer_hover(place: Place, _: object) -> types.Hover | None:
        run = server.run_of(place.unit)
        lines = [(each.file, each.line) for each in run.findings] if run else []
        return hover.hover(project, place, has_finding=(place.file, place.line) in lines)

    at_place(types.TEXT_DOCUMENT_HOVER, answer_hover)
    at_place(
        types.TEXT_DOCUMENT_SIGNATURE_HELP,
        lambda place, _: hover.signature_help(place),
        types.SignatureHelpOptions(trigger_characters=[" ", ",", "="]),
    )
    at_place(
        types.TEXT_DOCUMENT_COMPLETION,
        lambda place, _: completion.complete(project, place),
        types.CompletionOptions(trigger_characters=["."]),
    )
    at_place(types.TEXT_DOCUMENT_DEFINITION, lambda place, _: navigation.definition(project, place))
    at_place(
        types.TEXT_DOCUMENT_REFERENCES,
        lambda place, asked: navigation.references(
            project, place, asked.context.include_declaration
        ),
    )
    at_place(types.TEXT_DOCUMENT_PREPARE_RENAME, prepare_rename)
    at_place(
        types.TEXT_DOCUMENT_RENAME,
        lambda place, asked: navigation.rename(project, place, asked.new_name),
    )

    @server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    def outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
        found = project.units_with(params.text_document.uri)
        return navigation.outline(project, *found[0]) if found else []

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    )
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        lines = _lines_of(params.range)
        actions: list[types.CodeAction] = []
        for unit, file in project.units_with(params.text_document.uri):
            findings = server.findings_of(unit)
            found = list(diagnostics.code_actions(project, unit, file, findings, lines))
            if file == unit.name:
                found += fixing.fix_actions(project, unit, findings, lines)
            actions += [action for action in found if action not in actions]
        return actions

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        found: list[types.InlayHint] = []
        lines = _lines_of(params.range)
        for unit, file in project.units_with(params.text_document.uri)[:1]:
            found += hints.inserted_hints(project, unit, file, lines)
            if project.settings.show_cycles and (run := server.run_of(unit)):
                found += hints.cycle_hints(project, unit, file, run)
        return [hint for hint in found if hint.position.line + 1 in lines]

    @server.feature("npu-emu/runArguments")
    def run_arguments(params: Any) -> list[str]:
        """For the kernel at a position: the arguments with which it is run on save."""
        unit = project.unit(params.textDocument.uri)
        return runs.run_arguments(unit, runs.kernel_at(unit, params.position.line + 1))

    @server.command(fixing.COMMAND)
    async def fix(uri: str, line: int) -> None:
        if problem := await server.mend(uri, line):
            server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, problem))
