"""npu-emu examples"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import FileError, UsageError, choices_hint
from ..host.files import file_errors, is_standard_output, write_whole
from ..program import EXAMPLES, example_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the example to copy out")
    parser.add_argument("-o", dest="output", metavar="FILE", help="where to (default: NAME.s)")
    parser.add_argument("--force", action="store_true", help="replace a file that differs")


def run(args: Namespace) -> int:
    examples = example_files()
    if args.name is None:
        _list(examples)
        return 0
    example = examples.get(args.name.removesuffix(".s"))
    if example is None:
        fix = choices_hint(args.name, examples, "the examples are")
        raise UsageError.saying(f"there is no example {args.name}", fix=fix)
    _copy(example, Path(args.output or example.name), args.force)
    return 0


def _list(examples: dict[str, Path]) -> None:
    width = max(map(len, examples), default=0)
    for name, path in examples.items():
        comments = (line for line in path.read_text("utf-8").splitlines() if line.startswith(";"))
        print(f"{name:{width}}  {next(comments, '').lstrip('; ')}")
    print("\n`npu-emu examples NAME` copies one into this folder.")
    print(f"The library that they include is in {EXAMPLES / 'include'}")


def _copy(example: Path, target: Path, force: bool) -> None:
    text, printing = example.read_bytes(), is_standard_output(target)
    with file_errors(target, "write"):
        if target.is_dir():
            target /= example.name
        if not (force or printing) and target.is_file() and target.read_bytes() != text:
            fix = "choose another name with -o, or replace it with --force"
            raise FileError.saying(f"{target} exists, and differs from the example", fix=fix)
    with write_whole(target) as file:
        file.write(text)
    if not printing:
        options = f"--random{_chip_option(example.stem)}"
        print(f"Wrote {target}. Try: npu-emu run {shlex.quote(str(target))} {options}")


def _chip_option(name: str) -> str:
    from .. import programs

    chips = programs.EXAMPLES[name].chips
    return "" if "davinci" in chips else f" --chip {chips[0]}"
