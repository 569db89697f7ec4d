"""The flags that several commands share, and what they mean."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, cast

from ..errors import FileError, UsageError
from ..host.files import PathLike, is_standard_output
from ..isa.binary import Binary
from ..program import load_binary

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..launch import Launch, RunOptions


def whole_number(text: str) -> int:
    """Takes 1000000, 1_000_000, 0xf4240 and 1e6 alike."""
    with suppress(ValueError):
        return int(text, 10 if text.isdigit() else 0)
    with suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise ArgumentTypeError(f"{text!r} is not a whole number")


_NUMBER: dict[str, Any] = {"type": whole_number, "metavar": "N"}


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object, even on failure"
    )


def add_source_arguments(parser: ArgumentParser, grid: bool = False) -> None:
    """FILE, -D, -I and --encoding."""
    parser.add_argument("file", metavar="FILE", help="a source file or a binary")
    parser.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME=A,B,..." if grid else "NAME=VALUE",
        help="the values to try for a .default" if grid else "override a .default",
    )
    parser.add_argument(
        "-I",
        dest="include_dirs",
        action="append",
        default=[],
        metavar="DIR",
        help="look for .include files here too",
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="of source files and scripts (default: detected)"
    )


def add_launch_arguments(parser: ArgumentParser, grid: bool = False) -> None:
    """What `launch_from` reads. With `grid`, -D and --blocks take lists."""
    add_source_arguments(parser, grid)
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="NAME=VALUE",
        help="an input tensor (.npy, .npz, .safetensors, raw .bin or random:LOW..HIGH), a dim or "
        "a scalar; an .npz or .safetensors alone gives every argument that it holds",
    )
    group = parser.add_argument_group("launch")
    add_machine_arguments(group, "1 each" if grid else "all cores")
    add = group.add_argument
    add("--kernel", metavar="NAME", help="which kernel, if the file has several")
    if grid:
        add("--blocks", type=_whole_numbers, metavar="A,B,...", help="the block counts to try")
    else:
        add("--blocks", help="how many blocks to launch (default: the kernel's .blocks)", **_NUMBER)
    add("--max-cycles", help="end in a timeout here (default: 4e9 / cores in use)", **_NUMBER)
    add("--strict", action="store_true", help="treat warnings as errors")
    add(
        "--launch",
        choices=("cold", "warm", "first"),
        default="cold",
        help="empty caches (the default), a repeated launch, or the first of a process",
    )
    add("--shuffle", type=whole_number, metavar="SEED", help="vary latencies to provoke races")


def add_machine_arguments(group: _ArgumentGroup, threads: str = "all cores") -> None:
    """The flags that mean the same for a kernel and for a whole model."""
    add = group.add_argument
    add("--random", action="store_true", help="fill the inputs that are not given")
    add("--seed", default=0, help="the seed of --random (default: 0)", **_NUMBER)
    add(
        "--chip",
        default="davinci",
        help="one of `npu-emu chips` (default: davinci), or a chip file",
    )
    add("--no-check", dest="check", action="store_false", help="turn the checks off")
    add("--allow", action="append", default=[], metavar="KIND", help="turn one check off")
    add(
        "--timing-only", action="store_true", help="count cycles without computing; needs no inputs"
    )
    add("--threads", help=f"host threads (default: {threads})", **_NUMBER)


def add_expect_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("comparison").add_argument
    add("--expect", action="append", default=[], metavar="NAME=FILE", help="compare an output")
    add("--rtol", type=float, default=0.0, metavar="X", help="relative tolerance (default: 0)")
    add("--atol", type=float, default=0.0, metavar="X", help="absolute tolerance (default: 0)")
    add(
        "--max-mismatch",
        type=float,
        default=0.0,
        metavar="FRACTION",
        help="the share of an output's elements that may differ (default: 0)",
    )


def add_executor_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", type=whole_number, metavar="N", help="local processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address instead")


def search_options(args: Namespace) -> dict[str, Any]:
    """The keywords that `tune` and `sweep` share, besides the run options."""
    names = ("include_dirs", "encoding", "rtol", "atol", "max_mismatch", "jobs")
    expect = pairs(args.expect, "--expect NAME=FILE")
    return {"expect": expect, **{name: getattr(args, name) for name in names}}


def executor_from(args: Namespace) -> "AbstractContextManager[Executor | None]":
    from ..host.cluster import dask_cluster

    return nullcontext() if args.scheduler is None else dask_cluster(args.scheduler)


def binary_from(args: Namespace) -> Binary:
    return load_binary(args.file, defines_from(args), args.include_dirs, encoding=args.encoding)


def defines_from(args: Namespace) -> dict[str, str]:
    """As in a C compiler, the last -D for a name counts."""
    return dict(all_defines(args))


def all_defines(args: Namespace) -> list[tuple[str, str]]:
    """-D NAME means -D NAME=1."""
    return [_pair(word if "=" in word else f"{word}=1", "-D NAME=VALUE") for word in args.defines]


def launch_from(args: Namespace) -> "Launch":
    from ..launch import prepare

    binary = binary_from(args)
    return prepare(binary, arguments_from(args), **run_options(args))


def run_options(args: Namespace) -> "RunOptions":
    from ..launch.options import DEFAULTS

    options = cast("RunOptions", {name: getattr(args, name) for name in DEFAULTS})
    options["allow"] = comma_separated(args.allow)
    return options


def comma_separated(values: Iterable[str]) -> list[str]:
    """The words of a flag that may be repeated, and may hold several each time."""
    return [word for value in values for word in value.split(",")]


def claim_standard_output(paths: Iterable[PathLike | None], flags: str, *printing: bool) -> bool:
    """Whether one of the files is standard output. Raises UsageError if two things want it.

    `printing` has the values of the flags that print there, and `flags` names all the rivals.
    """
    piped = sum(is_standard_output(path) for path in paths if path)
    if piped + sum(printing) > 1:
        raise UsageError.saying(f"only one of {flags} can use standard output")
    return piped > 0


def arguments_from(args: Namespace) -> dict[str, object]:
    archives = archives_from(args)
    named = pairs((word for word in args.arguments if word not in archives), "NAME=VALUE")
    archived: dict[str, object] = {}
    for path in archives:
        from ..launch.inputs import Archived
        from ..launch.tensor_files import archive_names

        if not (keys := tuple(archive_names(path))):
            raise FileError.saying(f"{path} supplies nothing: it holds no array")
        archived |= dict.fromkeys(keys, Archived(path, keys))
    return archived | named


def archives_from(args: Namespace) -> list[str]:
    """The archives that stand alone on the command line, to supply every argument they hold."""
    from ..launch.tensor_files import is_archive_name

    return [word for word in args.arguments if "=" not in word and is_archive_name(word)]


def pairs(words: Iterable[str], form: str) -> dict[str, str]:
    """Splits words such as `x=x.npy`. `form` shows the user what one should look like."""
    found = {}
    for name, value in (_pair(word, form) for word in words):
        if name in found:
            raise UsageError.saying(f"{name} is given twice, in {form}")
        found[name] = value
    return found


def _pair(word: str, form: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not (name and value):
        raise UsageError.saying(f"expected {form}, but found {word!r}")
    return name, value


def _whole_numbers(text: str) -> list[int]:
    return [whole_number(part) for part in text.split(",")]
