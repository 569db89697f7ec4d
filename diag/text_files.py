"""Turns the bytes of a user's text file into text: source, chip files and debugger scripts."""

from typing import NamedTuple

_ENCODINGS = [
    *("ascii", "utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"),
    *("gb18030", "cp1252", "latin_1"),
]


class NotText(ValueError):
    """The message gives the reason, without the file's name."""


class TextFile(NamedTuple):
    """`text` keeps the file's own line ends, and its byte order mark as a first U+FEFF."""

    text: str
    encoding: str

    def encode(self, text: str) -> bytes:
        """An edited `text`, as this file would hold it."""
        return text.encode(self.encoding, "surrogateescape")


def decode_text(data: bytes, encoding: str | None = None) -> TextFile:
    """`encoding` is the user's choice, for a file that is valid in two. Raises NotText."""
    from charset_normalizer import from_bytes

    try:
        if encoding is None:
            # Code is not prose, so neither its punctuation nor its language counts against it.
            # The padding keeps a very short file, such as `p $x5`, from passing for UTF-16.
            matches = from_bytes(
                data.ljust(32),
                cp_isolation=_ENCODINGS,
                steps=1,
                threshold=float("inf"),
                language_threshold=float("inf"),
                preemptive_behaviour=False,
            )
            encoding = matches[0].encoding
        text = data.decode(encoding, "surrogateescape")
    except LookupError:
        raise NotText(f"{encoding!r} is not an encoding: try utf-8 or gbk") from None
    except ValueError:
        raise NotText(f"it is not text in {encoding}") from None
    # Most binary data is valid UTF-16 too, but real code is largely ASCII.
    is_mostly_wide = 8 * len(text.encode("ascii", "ignore")) < len(text)
    if "\0" in text or (b"\0" in data and is_mostly_wide):
        raise NotText("it holds binary data, not source text")
    return TextFile(text, encoding)
