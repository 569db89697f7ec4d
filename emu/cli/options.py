"""The flags that several commands share, and what they mean."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..errors import LaunchError
from ..isa.binary import Binary
from ..program import load_binary

if TYPE_CHECKING:
    from ..launch import Launch


def whole_number(text: str) -> int:
    """Takes 1000000, 1_000_000, 0xf4240 and 1e6 alike."""
    with suppress(ValueError):
        return int(text, 10 if text.isdigit() else 0)
    with suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise ArgumentTypeError(f"{text!r} is not a whole number")


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object, even on failure"
    )


def add_source_arguments(parser: ArgumentParser, sweep: bool = False) -> None:
    """FILE, -D and -I."""
    parser.add_argument("file", metavar="FILE", help="a source file or a binary")
    parser.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME=A,B,..." if sweep else "NAME=VALUE",
        help="the values to try for a .default" if sweep else "override a .default",
    )
    parser.add_argument(
        "-I",
        dest="include_dirs",
        action="append",
        default=[],
        metavar="DIR",
        help="look for .include files here too",
    )


def add_launch_arguments(parser: ArgumentParser, sweep: bool = False) -> None:
    """What `launch_from` reads. With `sweep`, -D and --blocks take lists."""
    add_source_arguments(parser, sweep)
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="NAME=VALUE",
        help="an input tensor (.npy, .npz or raw .bin), a dim or a scalar; "
        "an .npz alone gives every argument that it holds",
    )
    add = parser.add_argument_group("launch").add_argument
    number: dict[str, Any] = {"type": whole_number, "metavar": "N"}
    add("--random", action="store_true", help="fill the inputs that are not given")
    add("--seed", default=0, help="the seed of --random (default: 0)", **number)
    add("--kernel", metavar="NAME", help="which kernel, if the file has several")
    add("--chip", default="davinci", help="davinci (the default), 910b, or a chip file")
    if sweep:
        add("--blocks", type=_whole_numbers, metavar="A,B,...", help="the block counts to try")
    else:
        add("--blocks", help="how many blocks to launch (default: the kernel's .blocks)", **number)
    add("--max-cycles", help="end in a timeout here (default: 4e9 / cores in use)", **number)
    add("--no-check", dest="check", action="store_false", help="turn the checks off")
    add("--allow", action="append", default=[], metavar="KIND", help="turn one check off")
    add(
        "--timing-only", action="store_true", help="count cycles without computing; needs no inputs"
    )
    add("--shuffle", type=whole_number, metavar="SEED", help="vary latencies to provoke races")
    add("--threads", help=f"host threads (default: {'1 each' if sweep else 'all cores'})", **number)


def add_expect_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("comparison").add_argument
    add("--expect", action="append", default=[], metavar="NAME=FILE", help="compare an output")
    add("--rtol", type=float, default=0.0, metavar="X", help="relative tolerance (default: 0)")
    add("--atol", type=float, default=0.0, metavar="X", help="absolute tolerance (default: 0)")


def binary_from(args: Namespace) -> Binary:
    return load_binary(args.file, defines_from(args), args.include_dirs)


def defines_from(args: Namespace) -> dict[str, str]:
    """As in a C compiler, the last -D for a name counts."""
    return dict(all_defines(args))


def all_defines(args: Namespace) -> list[tuple[str, str]]:
    """-D NAME means -D NAME=1."""
    return [_pair(word if "=" in word else f"{word}=1", "-D NAME=VALUE") for word in args.defines]


def launch_from(args: Namespace) -> "Launch":
    from ..launch import prepare

    binary = binary_from(args)
    return prepare(binary, arguments_from(args), blocks=args.blocks, **run_options(args))


def run_options(args: Namespace) -> dict[str, Any]:
    from ..launch.options import RUN_OPTIONS

    allow = [kind for kinds in args.allow for kind in kinds.split(",")]
    return {name: getattr(args, name) for name in RUN_OPTIONS} | {"allow": allow}


def arguments_from(args: Namespace) -> dict[str, object]:
    from ..launch.tensor_files import archive_names
    from ..launch.tensors import Archived

    archives = [word for word in args.arguments if word.endswith(".npz") and "=" not in word]
    named = pairs((word for word in args.arguments if word not in archives), "NAME=VALUE")
    archived = {name: Archived(path) for path in archives for name in archive_names(path)}
    return {**archived, **named}


def pairs(words: Iterable[str], form: str) -> dict[str, str]:
    """Splits words such as `x=x.npy`. `form` shows the user what one should look like."""
    found = {}
    for name, value in (_pair(word, form) for word in words):
        if name in found:
            raise LaunchError.saying(f"{name} is given twice, in {form}")
        found[name] = value
    return found


def _pair(word: str, form: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not (name and value):
        raise LaunchError.saying(f"expected {form}, but found {word!r}")
    return name, value


def _whole_numbers(text: str) -> list[int]:
    return [whole_number(part) for part in text.split(",")]
