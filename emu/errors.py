"""The errors of starting and running a kernel."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from .diag.errors import FindingsError
from .diag.findings import Finding, Related
from .diag.location import Location
from .diag.spelling import did_you_mean

if TYPE_CHECKING:
    from .result import Result


class LaunchError(FindingsError):
    """The run could not start: the arguments, a file, the chip or a `.require` is at fault."""

    @classmethod
    def saying(
        cls,
        message: str,
        location: Location | None = None,
        fix: str = "",
        related: Iterable[Related] = (),
    ) -> Self:
        """An error of one finding."""
        return cls([Finding.at(location or Location("", 0), "launch", message, related, fix=fix)])


class FileError(LaunchError):
    """A file cannot be read or written. Users catch it as a LaunchError, as in every release."""


class UsageError(LaunchError):
    """The command line is wrong, whatever the kernel is."""


class ExecutorError(LaunchError):
    """The workers of a search cannot go on."""


class KernelError(FindingsError):
    """The kernel ran, and has an error finding. `result` holds what the run produced."""

    def __init__(self, result: "Result", sources: Mapping[str, str] | None = None):
        super().__init__(result.findings, sources)
        self.result = result

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.result, self.sources)


def choices_hint(name: str, choices: Iterable[str], what: str) -> str:
    """The fix for a name that is not among `choices`, which `what` describes."""
    names = list(choices)
    listed = f"{what}: {', '.join(names) or 'none'}"
    return did_you_mean(name, names) or listed
