"""The files that a command reads, which it must not overwrite, and the tensors that it saves."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ..diag.findings import Finding
from ..errors import UsageError
from ..host.files import is_same_file
from ..isa.binary import Binary
from ..program import is_binary_file
from .options import archives_from, pairs

if TYPE_CHECKING:
    from ..launch import Array


def program_files(args: Namespace, binary: Binary) -> list[str]:
    """FILE and what it includes. A binary names its sources too, but they are not read."""
    return [args.file] if is_binary_file(args.file) else [args.file, *binary.sources]


def data_files(args: Namespace, replaced: Mapping[str, str] | None = None) -> list[str]:
    """The chip file, the inputs and the expected outputs.

    `replaced` gives the file that each output is saved in. An input's file is left out if all
    that it holds is saved in it again, as when an `.inout` tensor replaces its own file.
    """
    from ..isa.chip import SHIPPED
    from ..launch.tensor_files import split_path

    expected = pairs(getattr(args, "expect", ()), "--expect NAME=FILE").values()
    files = [split_path(text)[0] for text in expected]
    if args.chip not in SHIPPED:
        files.append(args.chip)
    for path, name in _input_files(args):
        saved = {key for key, target in (replaced or {}).items() if is_same_file(target, path)}
        if not (saved and _tensors_in(path, name) <= saved):
            files.append(path)
    return files


def _input_files(args: Namespace) -> Iterator[tuple[str, str | None]]:
    """Each file with the input that it is given for; an archive that stands alone has none."""
    from ..launch.tensor_files import split_path

    archives = archives_from(args)
    for word in args.arguments:
        name, _, value = word.partition("=")
        yield (word, None) if word in archives else (split_path(value)[0], name)


def _tensors_in(path: str, name: str | None) -> set[str]:
    from ..launch.tensor_files import archive_names, holds_archive

    keys = archive_names(path) if holds_archive(path) else []
    if name is None:
        return set(keys)
    return {name, *keys} if len(keys) > 1 else {name}


class Saves:
    """What `--out NAME=FILE` asks for. Several tensors may share one archive."""

    def __init__(self, words: list[str]):
        from ..launch.tensor_files import is_archive_name

        self.path_of = pairs(words, "--out NAME=FILE")
        self.names_in: dict[str, list[str]] = defaultdict(list)
        for name, path in self.path_of.items():
            self.names_in[path].append(name)
            if len(self.names_in[path]) > 1 and not is_archive_name(path):
                fix = "only an .npz or .safetensors file holds several tensors"
                raise UsageError.saying(f"cannot write {path}: two outputs name it", fix=fix)

    def warnings(self) -> list[Finding]:
        from ..launch.tensor_files import names_a_foreign_format

        fix = "name it .npy, .npz, .safetensors or .csv for that format, or .bin for raw bytes"
        return [
            Finding(
                "launch",
                f"{path} gets raw bytes, whatever its name says",
                fix=fix,
                severity="warning",
            )
            for path in self.names_in
            if names_a_foreign_format(path)
        ]

    def write(self, outputs: "Mapping[str, Array]") -> None:
        """A run that faulted has no outputs, and then nothing is written."""
        from ..launch.tensor_files import write_tensors

        for path, names in self.names_in.items():
            if all(name in outputs for name in names):
                write_tensors(path, {name: outputs[name] for name in names})
