"""Files appear whole or not at all."""

import os

import pytest

from npu_emu import LaunchError
from npu_emu.host.files import all_or_none, check_writable, write_whole


def write(path, then=None):
    with write_whole(path) as file:
        file.write(b"new")
        if then:
            raise then


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "z").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(path, then=KeyboardInterrupt)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_several_files_are_written_all_or_none(tmp_path):
    with pytest.raises(LaunchError, match="No space left"), all_or_none():
        write(tmp_path / "a")
        write(tmp_path / "b", then=OSError(28, "No space left on device"))
    assert list(tmp_path.iterdir()) == []
    with all_or_none():
        write(tmp_path / "a")
        write(tmp_path / "b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write(path)
    assert os.read(reader, 10) == b"new"
    assert path.is_fifo()
    os.close(reader)


def test_the_longest_name_can_be_written(tmp_path):
    write(path := tmp_path / ("z" * 255))
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["absent/z"], "there is no folder"),
        (["."], "it is a folder"),
        (["z" * 300], "too long"),
        (["z", "./z"], "two outputs"),
        (["kernel.s"], "this command reads it"),
    ],
)
def test_paths_are_checked_beforehand(names, words, tmp_path):
    (tmp_path / "kernel.s").touch()
    with pytest.raises(LaunchError, match=words):
        check_writable([f"{tmp_path}/{name}" for name in names], keep=[tmp_path / "kernel.s"])
    assert list(tmp_path.iterdir()) == [tmp_path / "kernel.s"]
