"""Small helpers for the wording of messages."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

_MOST_CANDIDATES = 1000
_SHORT_NAME, _LONGEST_NAME = 5, 64


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a slip for."""
    return _closest(name[:_LONGEST_NAME], tuple(islice(candidates, _MOST_CANDIDATES)))


@lru_cache(maxsize=64)  # a macro or .rept repeats its slips
def _closest(name: str, candidates: tuple[str, ...]) -> str | None:
    import difflib
    import unicodedata

    typed = unicodedata.normalize("NFKC", name).lower()
    folded = {word.lower(): word for word in candidates if word != name}
    near = [(score, word) for word in folded if (score := _one_slip(typed, word))]
    # Short words share a few letters by chance, as vtanh and vand do, so they must be closer.
    cutoff = 0.65 if len(typed) > _SHORT_NAME else 0.8
    matches = [max(near)[1]] if near else difflib.get_close_matches(typed, folded, 1, cutoff)
    return folded[matches[0]] if matches else None


def _one_slip(typed: str, word: str) -> tuple[bool, bool, int] | None:
    """If one letter is wrong, added, lost or swapped, a score that is higher for likelier slips."""
    if abs(len(typed) - len(word)) > 1:
        return None
    start = _shared_start(typed, word)
    end = _shared_start(typed[start:][::-1], word[start:][::-1])
    ours, theirs = typed[start : len(typed) - end], word[start : len(word) - end]
    swapped = len(ours) <= 2 and ours == theirs[::-1]
    one_letter = start + end > 0 and max(len(ours), len(theirs)) == 1
    if swapped or one_letter:
        return swapped, len(word) >= len(typed), start
    return None


def _shared_start(a: str, b: str) -> int:
    shortest = min(len(a), len(b))
    return next((at for at in range(shortest) if a[at] != b[at]), shortest)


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
