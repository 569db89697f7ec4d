"""Reads source files as people save them."""

import codecs
import re
from pathlib import Path

from .limits import MAX_SOURCE_BYTES

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
TOO_LARGE = f"the source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB"


class UnreadableSource(ValueError):
    """The message gives the reason, without the file's name."""


def read_source(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise UnreadableSource(reason[:1].lower() + reason[1:]) from None
    return decode_source(data)


def decode_source(data: bytes) -> str:
    if len(data) > MAX_SOURCE_BYTES:
        raise UnreadableSource(TOO_LARGE)
    text = _decode(data)
    if "\0" in text or data.startswith(b"\x7fELF"):
        raise UnreadableSource("it holds binary data, not source text")
    return text


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # Source is mostly ASCII, so in UTF-16 without a mark most high bytes are zero.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > max(len(data) // 8, 8 * min(even, odd)):
        return data.decode("utf-16-be" if even > odd else "utf-16-le", "replace")
    for encoding in ("utf-8", "gb18030"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("cp1252", "replace")


def normalise(text: str) -> str:
    """Leaves "\\n" as the only line break, so that every reader counts lines alike."""
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    return _OTHER_BREAKS.sub(" ", re.sub("\r{0,2}\n|\r", "\n", text) if "\r" in text else text)
