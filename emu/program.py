"""Programs: load or assemble one, then run it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from . import asm
from .errors import KernelError, LaunchError
from .files import PathLike, blaming, write_whole
from .isa.binary import Binary
from .result import Result

if TYPE_CHECKING:
    from .isa.chip import Chip

EXAMPLES = Path(asm.__file__).parent.with_name("programs")
Defines = Mapping[str, float | str]


class Program:
    """Assembled kernels, as `load` and `assemble` return them."""

    def __init__(self, binary: Binary):
        self._binary = binary

    def __repr__(self) -> str:
        return f"<Program of {', '.join(self.kernels)}>"

    @property
    def kernels(self) -> list[str]:
        """The kernels' names."""
        return [kernel.name for kernel in self._binary.kernels]

    def run(
        self,
        arguments: Mapping[str, object] | None = None,
        *,
        kernel: str | None = None,
        chip: "PathLike | Chip" = "davinci",
        blocks: int | None = None,
        check: bool = True,
        allow: Iterable[str] = (),
        timing_only: bool = False,
        random: bool = False,
        seed: int = 0,
        shuffle: int | None = None,
        max_cycles: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """Runs one kernel on tensors, dims and scalars given by name. Inputs are never changed.

        The options are those of `npu-emu run`. Raises LaunchError if the run cannot start, and
        KernelError, which holds the result, if it has an error finding.
        """
        from .launch import prepare
        from .machine import run_launch

        launch = prepare(
            self._binary,
            arguments,
            kernel=kernel,
            chip=chip,
            blocks=blocks,
            check=check,
            allow=allow,
            timing_only=timing_only,
            random=random,
            seed=seed,
            shuffle=shuffle,
            max_cycles=max_cycles,
            threads=threads,
        )
        result = run_launch(launch)
        if result.status == "error":
            raise KernelError(result, self._binary.sources)
        return result

    def save(self, path: PathLike) -> None:
        """Writes the binary, which `load` reads back."""
        from .isa.elf import write_elf

        with write_whole(path) as file:
            file.write(write_elf(self._binary))

    def disassemble(self) -> str:
        """A whole source file that assembles to the same code."""
        return asm.disassemble(self._binary)


def load(
    path: PathLike, defines: Defines | None = None, include_dirs: Iterable[PathLike] = ()
) -> Program:
    """Assembles a source file, or opens a binary. Raises AssemblyError."""
    return Program(load_binary(path, defines, include_dirs))


def assemble(
    text: str,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    *,
    name: str = "<source>",
) -> Program:
    """Assembles source text, which findings call `name`. Raises AssemblyError."""
    folders = _search_path(include_dirs)
    return Program(asm.assemble_text(text, name=name, defines=defines or {}, include_dirs=folders))


def load_binary(
    path: PathLike, defines: Defines | None = None, include_dirs: Iterable[PathLike] = ()
) -> Binary:
    return asm.assemble_file(path, defines=defines or {}, include_dirs=_search_path(include_dirs))


def _search_path(include_dirs: Iterable[PathLike]) -> list[Path]:
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    return [*map(Path, folders), EXAMPLES / "include"]
