"""Reads source files as people save them."""

import re
from pathlib import Path

from ..diag.text_files import NotText, decode_text
from .limits import MAX_SOURCE_BYTES

_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
TOO_LARGE = f"the source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB"


class UnreadableSource(ValueError):
    """The message gives the reason, without the file's name."""


def read_source(path: Path, encoding: str | None = None) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise UnreadableSource(reason[:1].lower() + reason[1:]) from None
    return decode_source(data, encoding)


def decode_source(data: bytes, encoding: str | None = None) -> str:
    if len(data) > MAX_SOURCE_BYTES:
        raise UnreadableSource(TOO_LARGE)
    try:
        return decode_text(data, encoding).text.removeprefix("\ufeff")
    except NotText as error:
        raise UnreadableSource(str(error)) from None


def normalise(text: str) -> str:
    """Leaves "\\n" as the only line break, so that every reader counts lines alike."""
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    return _OTHER_BREAKS.sub(" ", re.sub("\r{0,2}\n|\r", "\n", text) if "\r" in text else text)
