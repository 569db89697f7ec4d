"""The `npu-emu` command. Each subcommand is a module with `add_arguments` and `run`."""

import atexit
import codecs
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ..diag.errors import FindingsError
from ..diag.findings import Finding
from ..errors import KernelError, LaunchError
from ..result import Result
from .output import print_findings, print_json
from .parser import COMMANDS, command_parser, refuse_command

FINE, KERNEL_IS_WRONG, COULD_NOT_START = 0, 1, 2
# As a shell reports a process that SIGINT or SIGPIPE ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command line, and returns its exit status."""
    if argv is None:
        _set_up_process()
    try:
        status = _run_and_report(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _abandon_unwritten_output()
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        with suppress(OSError):
            print_findings([Finding("launch", f"cannot write the output: {error.strerror}")])
        return COULD_NOT_START
    return status


def _run_and_report(words: list[str]) -> int:
    try:
        return _dispatch(words)
    except SystemExit as stop:  # after --help or --version
        return int(stop.code or FINE)
    except FindingsError as error:
        _report(error, words)
        return KERNEL_IS_WRONG if isinstance(error, KernelError) else COULD_NOT_START
    except BrokenPipeError:
        raise
    except OSError as error:
        _report(LaunchError.saying(f"the system refused: {error}"), words)
        return COULD_NOT_START
    except MemoryError:
        _report(LaunchError.saying("not enough memory"), words)
        return COULD_NOT_START
    except KeyboardInterrupt:
        _report(LaunchError.saying("interrupted"), words)
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["--json"]:
        words = [*words[1:], "--json"]
    if not words or words[0] not in COMMANDS:
        refuse_command(words)
    command = import_module(f".{words[0]}", __name__)
    parser = command_parser(words[0])
    command.add_arguments(parser)
    return int(command.run(parser.parse(words[1:])))


def _report(error: FindingsError, words: list[str]) -> None:
    if "--json" not in words:
        print_findings(error.findings, error.sources)
    elif isinstance(error, KernelError):
        print_json(error.result.to_json())
    else:
        print_json(Result(findings=error.findings).to_json())


def _set_up_process() -> None:
    # No command multiplies matrices in NumPy, and starting its thread pool costs time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and no garbage, so collecting it that often is wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or Python would search every object for garbage as it exits
    codecs.register_error("npu_emu.names", _spell_unencodable)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="npu_emu.names")
    if isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stdout.buffer, io.RawIOBase):
        # Unbuffered text output ignores a short write, so a full disk would cut it silently.
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        sys.stdout = os.fdopen(1, "w", 1, encoding, errors, closefd=False)


def _spell_unencodable(error: Any) -> tuple[str | bytes, int]:
    """Writes a file's name as its original bytes, and escapes any other unencodable text."""
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)


def _abandon_unwritten_output() -> None:
    """Python flushes its streams at exit, and would complain of the same failure again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
