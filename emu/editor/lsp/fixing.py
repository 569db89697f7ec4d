"""`npu-emu fix` as a code action. It mends a whole kernel, and not just one finding."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from lsprotocol import types

from ...asm.source import UnreadableSource, normalise, read_source
from ...diag.findings import Finding
from ...isa.binary import Kernel
from .project import Project, Unit
from .runs import kernel_at, run_arguments, run_command

COMMAND = "npu-emu.fixSynchronisation"
SECONDS = 120  # it runs the kernel at many sizes
_KINDS = ("race", "missing-barrier", "scalar-cache", "deadlock", "flag-double-set", "flag-left-set")


def fix_actions(
    project: Project, unit: Unit, findings: list[Finding], lines: range
) -> Iterator[types.CodeAction]:
    here = (f for f in findings if f.kind in _KINDS and f.file == unit.name and f.line in lines)
    if (finding := next(here, None)) and (kernel := kernel_at(unit, finding.line)):
        title = f"Mend all the synchronisation of {kernel.name}, with npu-emu fix"
        command = types.Command(title, COMMAND, arguments=[project.uri_of(unit.name), finding.line])
        yield types.CodeAction(title, types.CodeActionKind.QuickFix, command=command)


async def mending_edits(unit: Unit, kernel: Kernel | None) -> list[types.TextEdit]:
    """For the saved file. There are none if it found no cure. Raises TimeoutError."""
    with TemporaryDirectory() as folder:
        output = Path(folder, "mended.s")
        words = ["fix", unit.name, *run_arguments(unit, kernel), "-o", str(output)]
        await run_command(words, unit.folder, SECONDS)
        try:
            mended = normalise(read_source(output, unit.options.encoding))
        except UnreadableSource:
            return []
    old, new = (
        text.splitlines(keepends=True) for text in (unit.analysis.sources[unit.name], mended)
    )
    return [
        types.TextEdit(
            types.Range(types.Position(first, 0), types.Position(end, 0)), "".join(new[start:stop])
        )
        for change, first, end, start, stop in SequenceMatcher(None, old, new).get_opcodes()
        if change != "equal"
    ]
