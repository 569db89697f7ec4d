"""A run's profile, as the API returns it."""

from dataclasses import dataclass, field
from typing import Any

from ..engine.machine import Machine, Progress
from ..host.files import PathLike, write_whole
from ..launch import Launch
from ..result import Result
from .advice import Evidence, advise, bottleneck
from .lines import critical_path, line_totals
from .pipes import pipe_totals, pipes_by_core_kind
from .recording import Recording
from .traffic import path_bytes, roofline

# 40 bytes each while they are recorded, and about 200 in a Perfetto trace.
EVENT_LIMIT = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Where one run's cycles went. `str` gives the report that `npu-emu profile` prints.

    `result` is what `run` would have returned, and the other attributes are the JSON keys.
    """

    result: Result
    pipes: dict[str, dict[str, Any]]
    pipes_by_core_kind: dict[str, dict[str, dict[str, Any]]]
    lines: list[dict[str, Any]]
    critical_path: dict[str, Any]
    bytes: dict[str, int]
    roofline: dict[str, Any]
    bottleneck: str
    advice: list[dict[str, Any]]
    _run: Recording = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Profile of {self.result.kernel}: {self.bottleneck}>"

    def __str__(self) -> str:
        from .text import report

        return report(self, self._run)

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints: that of `run`, with more keys."""
        keys = {name: value for name, value in vars(self).items() if name not in ("result", "_run")}
        return self.result.to_json() | keys

    def save_html(self, path: PathLike) -> None:
        """Writes the timeline and the report as one page that needs no network."""
        from .page import write_page

        with write_whole(path) as file:
            write_page(file, self, self._run)

    def save_perfetto(self, path: PathLike) -> None:
        """Writes the timeline as Chrome trace JSON."""
        from .perfetto import write_trace

        with write_whole(path) as file:
            write_trace(file, self._run)

    def save_csv(self, path: PathLike) -> None:
        """Writes a row for each core, with the columns of the vendor's profiler."""
        from .vendor_csv import pipe_utilization

        with write_whole(path) as file:
            file.write(pipe_utilization(self._run).encode())


def profile_launch(
    launch: Launch, progress: Progress | None = None, timeline: bool = True
) -> Profile:
    """The profile of a whole run, whether or not it has findings."""
    with Machine(launch) as machine:
        run = Recording(machine, EVENT_LIMIT if timeline else 0, progress)
        evidence, path = Evidence(run), critical_path(run)
        return Profile(
            run.result,
            pipe_totals(run),
            pipes_by_core_kind(run),
            line_totals(run),
            path,
            path_bytes(run),
            roofline(run),
            bottleneck(evidence, path),
            advise(evidence),
            _run=run,
        )
