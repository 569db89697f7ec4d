"""Small helpers for the wording of messages."""

from collections.abc import Iterable
from itertools import islice

_MOST_CANDIDATES = 2000
_LONGEST_NAME = 64


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a slip for."""
    import difflib
    import unicodedata

    typed = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).lower()
    folded = {word.lower(): word for word in islice(candidates, _MOST_CANDIDATES) if word != name}
    # Swapped letters score badly in a short word, so look for them first.
    matches = [word for word in folded if len(word) == len(typed) and sorted(word) == sorted(typed)]
    matches = difflib.get_close_matches(
        typed, matches or folded, n=1, cutoff=0.5 if matches else 0.6
    )
    return folded[matches[0]] if matches else None


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """The question "did you mean X?", or "" if no candidate is close."""
    match = closest(name, candidates)
    return f"did you mean {match}?" if match else ""


def listed(words: Iterable[object], joint: str = "or") -> str:
    """As in "a, b or c"."""
    *most, last = map(str, words)
    return f"{', '.join(most)} {joint} {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
