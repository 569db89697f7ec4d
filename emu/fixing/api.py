"""`npu_emu.fix`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Unpack

from ..asm.source import UnreadableSource, decode_source
from ..diag.findings import Finding
from ..diag.text_files import TextFile, decode_text
from ..errors import LaunchError
from ..host.files import PathLike, write_whole
from ..isa.binary import ELF_MAGIC, Binary
from ..launch import RunOptions
from ..launch.inputs import receive_arguments
from ..launch.options import allowed_checks, with_defaults
from ..launch.prepare import open_chip, select_kernel
from ..program import Defines, assemble_source, read_program, unreadable
from ..result import Result
from .evidence import Witness
from .mender import Version, mend, pruned
from .text import unified_diff


@dataclass(frozen=True)
class Fix:
    """A mended source. `findings` and `cycles` are those of its run with the given arguments."""

    text: str
    diff: str  # empty if nothing has changed
    findings: list[Finding]
    cycles: int
    cycles_saved: int  # by pruning
    encoding: str
    sources: Mapping[str, str] = field(repr=False)

    @property
    def is_clean(self) -> bool:
        """Warnings do not count, unless the run was strict."""
        return all(finding.severity != "error" for finding in self.findings)

    def save(self, path: PathLike) -> None:
        """Writes the text in the source's own encoding, whole or not at all."""
        data = TextFile(self.text, self.encoding).encode(self.text)
        with write_whole(path) as file:
            file.write(data)

    def to_json(self) -> dict[str, Any]:
        verdict = Result(findings=self.findings).to_json()
        changes = {"diff": self.diff, "cycles": self.cycles, "cycles_saved": self.cycles_saved}
        return {key: verdict[key] for key in ("status", "findings")} | changes


def fix(
    path: PathLike,
    arguments: Mapping[str, object] | None = None,
    *,
    prune: bool = False,
    text: str | None = None,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    encoding: str | None = None,
    **options: Unpack[RunOptions],
) -> Fix:
    """Finds the smallest change to a kernel's flags and barriers that makes it clean at every size.

    With `prune`, those that order nothing go too. `text` stands for the file's contents, as an
    editor has them. The options are those of `Program.run`. No file is changed until `Fix.save`.
    Raises AssemblyError or LaunchError.
    """
    name = os.fspath(path)
    source = _read(name, encoding) if text is None else TextFile(text, encoding or "utf-8")
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else [*include_dirs]

    @cache
    def assemble(text: str) -> Binary:
        return assemble_source(text, name, defines, folders, encoding)

    asked = with_defaults(options)
    if not asked["check"]:
        raise LaunchError.saying("fix judges its changes by the checks, so they cannot be off")
    asked |= RunOptions(allow=allowed_checks(asked["allow"]), chip=open_chip(asked["chip"]))
    binary = assemble(source.text)
    given = receive_arguments(select_kernel(binary, asked["kernel"]), arguments)
    final = mended = mend(Version(source.text, assemble, Witness(binary, given, asked)))
    if prune and mended.evidence.is_clean and mended.result.status != "error":
        final = pruned(mended)
    return Fix(
        text=final.text,
        diff=unified_diff(source.text, final.text, name),
        findings=final.result.findings,
        cycles=final.result.cycles,
        cycles_saved=mended.result.cycles - final.result.cycles,
        encoding=source.encoding,
        sources=final.binary.sources,
    )


def _read(name: str, encoding: str | None) -> TextFile:
    data = read_program(name)
    if data.startswith(ELF_MAGIC):
        raise unreadable(
            name, "it is a binary, and fix edits source", "give the source file instead"
        )
    try:
        decode_source(data, encoding)
    except UnreadableSource as error:
        raise unreadable(name, error) from None
    return decode_text(data, encoding)
