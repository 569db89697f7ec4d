"""A run's profile, as the API returns it."""

from dataclasses import dataclass

from ..engine.machine import Machine, Progress
from ..engine.profiler import Profiler
from ..host.files import PathLike, write_whole
from ..launch import Launch
from .advice import Evidence, advise, bottleneck
from .figures import Figures, Stage
from .lines import critical_path, inserted_totals, line_totals, origin_totals
from .page import write_timeline
from .perfetto import write_trace
from .pipes import pipe_totals, pipes_by_core_kind
from .recording import Recording
from .text import report
from .traffic import path_bytes, roofline
from .vendor_csv import pipe_utilization

# An event takes 48 bytes while it is recorded, and about 200 in a Perfetto trace.
EVENT_LIMIT = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Figures):
    """Where one run's cycles went. `str` gives the report that `npu-emu profile` prints.

    `result` is what `run` would have returned, and the other attributes are the JSON keys.
    """

    def __repr__(self) -> str:
        return f"<Profile of {self.result.kernel}: {self.bottleneck}>"

    def __str__(self) -> str:
        return report(self)

    @property
    def event_count(self) -> int:
        """How many events its timeline holds."""
        return len(self._run.log.events)

    def save_html(self, path: PathLike) -> None:
        """Writes the timeline and the report as one page that needs no network."""
        with write_whole(path) as file:
            write_timeline(file, f"{self.result.kernel} on {self.result.chip}", self._as_stages())

    def save_perfetto(self, path: PathLike) -> None:
        """Writes the timeline as Chrome trace JSON."""
        with write_whole(path) as file:
            write_trace(file, self.result.kernel, self._as_stages())

    def save_csv(self, path: PathLike) -> None:
        """Writes a row for each core, with the columns of the vendor's profiler."""
        with write_whole(path) as file:
            file.write(pipe_utilization(self._run))

    def _as_stages(self) -> list[Stage]:
        return [Stage(self.result.kernel, 0, self)]


def profile_launch(
    launch: Launch, progress: Progress | None = None, timeline: bool = True
) -> Profile:
    """The profile of a whole run, whether or not it has findings."""
    with Machine(launch) as machine:
        return profile_machine(machine, progress, EVENT_LIMIT if timeline else 0)


def profile_machine(
    machine: Machine, progress: Progress | None = None, event_limit: int = EVENT_LIMIT
) -> Profile:
    """Runs a new machine to its end. An `event_limit` of 0 records no timeline."""
    profiler = Profiler(machine, event_limit, progress)
    run = Recording(machine, profiler.records)
    evidence, path = Evidence(run, profiler), critical_path(run)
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
        origin_totals(run),
        inserted_totals(run),
        _run=run,
    )
