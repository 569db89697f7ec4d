"""Writes files whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..errors import FileError

PathLike = str | os.PathLike[str]


class _Draft(NamedTuple):
    """A hidden file beside the target, which takes its place once it is complete."""

    path: PathLike
    temporary: Path
    target: Path


_drafts: ContextVar[list[_Draft] | None] = ContextVar("drafts", default=None)


@contextmanager
def write_whole(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that appears at `path` only if the `with` body ends well. Raises FileError.

    A symbolic link is followed, and a device or pipe is written directly.
    """
    with all_or_none() as drafts, file_errors(path, "write"):
        if is_standard_output(path):
            with os.fdopen(os.dup(1), "wb") as file:
                yield file
        elif _is_stream(path):
            with Path(path).open("wb") as file:
                yield file
        else:
            drafts.append(draft := _draft_for(path))
            try:
                with draft.temporary.open("xb") as file:
                    with suppress(OSError):
                        draft.temporary.chmod(stat.S_IMODE(draft.target.stat().st_mode))
                    yield file
            except BaseException:
                drafts.remove(draft)
                _discard(draft)
                raise


@contextmanager
def all_or_none() -> Iterator[list[_Draft]]:
    """Holds back the files that `write_whole` writes in the `with` body until all are complete."""
    if (outer := _drafts.get()) is not None:
        yield outer
        return
    drafts: list[_Draft] = []
    token = _drafts.set(drafts)
    try:
        yield drafts
        for draft in drafts:
            with file_errors(draft.path, "write"):
                draft.temporary.replace(draft.target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            _discard(draft)


def check_writable(paths: Iterable[PathLike | None], keep: Iterable[PathLike] = ()) -> None:
    """Refuses now, before a long run, the paths that could not be written after it.

    `keep` names the files that the command reads, which it must not overwrite by any name.
    """
    kept = list(keep)
    targets = set()
    for path in paths:
        if path is None or is_standard_output(path):
            continue
        with file_errors(path, "write"):
            if _is_stream(path):
                continue
            draft = _draft_for(path)
            try:
                draft.temporary.touch()
            finally:
                _discard(draft)
        for source in kept:
            if is_same_file(path, source):
                what = "it" if os.fspath(source) == os.fspath(path) else f"it as {source}"
                message = f"cannot write {path}: this command reads {what}"
                raise FileError.saying(message, fix="choose another name for the output")
        if draft.target in targets:
            raise FileError.saying(f"cannot write {path}: two outputs name it")
        targets.add(draft.target)


def is_same_file(one: PathLike, other: PathLike) -> bool:
    try:
        return Path(one).samefile(other)
    except (OSError, ValueError):
        return False


def is_standard_output(path: PathLike) -> bool:
    try:
        return os.path.samestat(Path(path).stat(), os.fstat(1)) and path != os.devnull
    except (OSError, ValueError):
        return False


@contextmanager
def file_errors(path: PathLike, verb: str) -> Iterator[None]:
    """Turns the system's errors into "cannot VERB PATH: why"."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = os.fspath(path) or "a file with an empty name"
        raise FileError.saying(f"cannot {verb} {name}: {error.strerror or error}") from None


def _is_stream(path: PathLike) -> bool:
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _draft_for(path: PathLike) -> _Draft:
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, "it is a folder")
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"there is no folder {Path(path).parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    return _Draft(path, target.with_name(f".npu-emu-{os.urandom(6).hex()}.part"), target)


def _discard(draft: _Draft) -> None:
    with suppress(OSError):
        draft.temporary.unlink()
