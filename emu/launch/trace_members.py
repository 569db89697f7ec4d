"""Reads the members and fields of a trace, which is not trusted."""

import zipfile
from typing import Any

from ..host.resources import allocating

MANIFEST = "trace.json"
_MOST_TEXT_BYTES = 1 << 24


class Unreadable(Exception):
    pass


def member(archive: zipfile.ZipFile, name: str, limit: int = _MOST_TEXT_BYTES) -> bytes:
    try:
        info = archive.getinfo(name)
    except KeyError:
        raise Unreadable(f"it is not a whole trace: {name} is missing") from None
    if info.compress_type != zipfile.ZIP_STORED:
        raise Unreadable(f"{name} is compressed, which a trace's members never are")
    if max(info.file_size, info.compress_size) > limit:
        raise Unreadable(f"{name} is too large")
    with allocating(name, info.file_size):
        return archive.read(info)


def field(table: dict[str, Any], key: str, *kinds: type) -> Any:
    if key not in table or type(table[key]) not in kinds:
        raise Unreadable(f"'{key}' in {MANIFEST} is missing or of the wrong type")
    return table[key]
