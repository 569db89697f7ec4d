"""Programs: load or assemble one, then run it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from . import asm
from .asm.limits import MAX_SOURCE_BYTES
from .asm.source import UnreadableSource, decode_source, read_source
from .diag.errors import AssemblyError
from .diag.findings import Finding
from .errors import KernelError
from .host.files import PathLike, write_whole
from .isa.binary import ELF_MAGIC, Binary
from .result import Result

if TYPE_CHECKING:
    from .isa.chip import Chip
    from .launch import RunOptions
    from .profile import Profile

# Found by path: importing that package would load NumPy, for the kernels' references.
EXAMPLES = Path(asm.__file__).parent.with_name("programs")
LIBRARY = EXAMPLES / "include"
MAX_BINARY_BYTES = 256 << 20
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
        strict: bool = False,
        launch: str = "cold",
    ) -> Result:
        """Runs one kernel on tensors, dims and scalars given by name. Inputs are never changed.

        The options are those of `npu-emu run`. Raises LaunchError if the run cannot start, and
        KernelError, which holds the result, if it has an error finding.
        """
        from .launch import prepare
        from .run import run_launch

        prepared = prepare(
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
            strict=strict,
            launch=launch,
        )
        result = run_launch(prepared)
        if result.status == "error":
            raise KernelError(result, self._binary.sources)
        return result

    def profile(
        self, arguments: Mapping[str, object] | None = None, **options: "Unpack[RunOptions]"
    ) -> "Profile":
        """Runs one kernel as `run` does, with the same options, and says where its cycles went.

        Raises LaunchError, but not KernelError: findings are in the profile's `result`.
        """
        from .launch import prepare
        from .profile import profile_launch

        return profile_launch(prepare(self._binary, arguments, **options))

    def save(self, path: PathLike) -> None:
        """Writes the binary, which `load` reads back."""
        from .isa.elf import write_elf

        with write_whole(path) as file:
            file.write(write_elf(self._binary))

    def disassemble(self) -> str:
        """A whole source file that assembles to the same code."""
        from .asm.disassembler import disassemble

        return disassemble(self._binary)


def load(
    path: PathLike,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    *,
    encoding: str | None = None,
) -> Program:
    """Assembles a source file, or opens a binary. Raises AssemblyError.

    `encoding` is that of the source and of your own includes. It is detected unless it is given.
    """
    return Program(load_binary(path, defines, include_dirs, encoding=encoding))


def assemble(
    text: str,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    *,
    name: str = "<source>",
) -> Program:
    """Assembles source text, which findings call `name`. Raises AssemblyError."""
    return Program(assemble_source(text, name, defines, include_dirs))


def assemble_source(
    text: str,
    name: str,
    defines: Defines | None,
    include_dirs: Iterable[PathLike],
    encoding: str | None = None,
) -> Binary:
    from .asm.assembler import assemble_text  # running a binary does not need the assembler

    def read(path: Path) -> str:
        return read_source(path, "utf-8" if path.parent == LIBRARY else encoding)

    folders = search_path(include_dirs)
    return assemble_text(text, name=name, defines=defines, include_dirs=folders, read=read)


def load_binary(
    path: PathLike,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    *,
    encoding: str | None = None,
) -> Binary:
    """Tells a binary from source by its first bytes, not by its name."""
    name = os.fspath(path)
    data = read_program(name)
    try:
        if not data.startswith(ELF_MAGIC):
            return assemble_source(
                decode_source(data, encoding), name, defines, include_dirs, encoding
            )
    except UnreadableSource as error:
        raise unreadable(name, error) from None
    if defines:
        message = f"{name} is a binary, so -D {next(iter(defines))} cannot change it"
        raise AssemblyError([Finding("assembly", message, fix="give the source file instead")])
    return _open_binary(name, data)


def is_binary_file(path: PathLike) -> bool:
    """Only a regular file is opened, since a pipe can be read once."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(ELF_MAGIC)) == ELF_MAGIC


def read_program(name: str) -> bytes:
    try:
        with Path(name).open("rb") as file:
            head = file.read(4)
            limit = MAX_BINARY_BYTES if head == ELF_MAGIC else MAX_SOURCE_BYTES
            return head + file.read(limit)
    except (OSError, ValueError) as error:
        stem = Path(name).stem
        fix = ""
        if isinstance(error, FileNotFoundError) and stem in example_files():
            fix = f"`npu-emu examples {stem}` copies out the example of that name"
        raise unreadable(name, getattr(error, "strerror", None) or error, fix) from None


def _open_binary(name: str, data: bytes) -> Binary:
    from .isa.elf import BinaryFormatError, read_elf

    if len(data) > MAX_BINARY_BYTES:
        raise unreadable(name, f"a binary may have at most {MAX_BINARY_BYTES >> 20} MiB")
    try:
        return read_elf(data)
    except BinaryFormatError as error:
        raise unreadable(name, error) from None


def unreadable(name: str, reason: object, fix: str = "") -> AssemblyError:
    return AssemblyError([Finding("assembly", f"cannot read {name}: {reason}", fix=fix)])


def example_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(EXAMPLES.glob("*.s"))}


def search_path(include_dirs: Iterable[PathLike]) -> list[Path]:
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    return [*map(Path, folders), LIBRARY]
