"""The profile of several launches on one clock: a device's sequence, or a whole network."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..diag.findings import Finding
from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..diag.terminal import table
from ..host.files import PathLike, write_whole
from ..result import Result, status_of
from .figures import Figures, Stage, recording_of
from .page import write_timeline
from .perfetto import write_trace
from .text import WIDTH, saving, share, timeline_note, wrapped
from .vendor_csv import sequence_utilization

MOST_ROWS, MOST_TIPS = 20, 3


@dataclass(frozen=True, eq=False, repr=False)
class SequenceProfile:
    """Where the cycles of several launches went. Each of `stages` has the profile of one."""

    title: str
    stages: Sequence[Stage]

    @property
    def cycles(self) -> int:
        """From the start of the first launch to the end of the last."""
        return max((stage.start + stage.cycles for stage in self._from_zero()), default=0)

    @property
    def time_us(self) -> float:
        return next(
            (self.cycles / recording_of(p).chip.clock_mhz for _, p in self._launches()), 0.0
        )

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, profile in self._launches() for finding in profile.result.findings]

    def __repr__(self) -> str:
        return f"<SequenceProfile of {self.title}: {counted(self.cycles, 'cycle')}>"

    def __str__(self) -> str:
        note = timeline_note([recording_of(profile) for _, profile in self._launches()])
        sections = [self._totals(), self._by_name(), wrapped(note), self._advice()]
        texts = ("\n".join(map(escape_controls, section)) for section in sections)
        return "\n\n".join(filter(None, texts))

    def to_json(self) -> dict[str, Any]:
        stages = [
            stage._asdict() | {"profile": stage.profile.to_json() if stage.profile else None}
            for stage in self._from_zero()
        ]
        return {
            "schema": Result.schema,
            "status": status_of(self.findings),
            "cycles": self.cycles,
            "time_us": self.time_us,
            "findings": [asdict(finding) for finding in self.findings],
            "stages": stages,
        }

    def save_html(self, path: PathLike) -> None:
        """Writes all launches on one timeline, as one page that needs no network."""
        with write_whole(path) as file:
            write_timeline(file, self.title, self._from_zero(), str(self))

    def save_perfetto(self, path: PathLike) -> None:
        """Writes that timeline as Chrome trace JSON."""
        with write_whole(path) as file:
            write_trace(file, self.title, self._from_zero(), show_stages=True)

    def save_csv(self, path: PathLike) -> None:
        """Writes a row for each core of each launch, with the columns of the vendor's profiler."""
        with write_whole(path) as file:
            file.write(sequence_utilization(self.stages))

    def _from_zero(self) -> list[Stage]:
        origin = min((stage.start for stage in self.stages), default=0)
        return [stage._replace(start=stage.start - origin) for stage in self.stages]

    def _launches(self) -> list[tuple[str, Figures]]:
        return [(stage.name, stage.profile) for stage in self.stages if stage.profile]

    def _totals(self) -> Iterator[str]:
        launches = len(self._launches())
        noun = "launch" if launches == 1 else "launches"
        yield f"{self.title}: {launches:,} {noun}, {self.cycles:,} cycles, {self.time_us:,.2f} us"
        if (between := self.cycles - sum(stage.cycles for stage in self.stages)) > 0:
            yield f"Between launches: {between:,} cycles, {share(between, self.cycles)}"
        if self.findings:
            kinds = ", ".join(dict.fromkeys(finding.kind for finding in self.findings))
            yield from wrapped(f"{counted(len(self.findings), 'finding')}: {kinds}")

    def _by_name(self) -> Iterator[str]:
        """Launches of one name make one row, and the costliest rows come first."""
        groups: dict[str, list[Figures]] = defaultdict(list)
        for name, profile in self._launches():
            groups[name].append(profile)
        cycles = {name: sum(p.result.cycles for p in group) for name, group in groups.items()}
        rows = [["launches", "cycles", "share", "critical path", "name"]]
        for name in sorted(cycles, key=lambda name: -cycles[name])[:MOST_ROWS]:
            figures = [f"{len(groups[name]):,}", f"{cycles[name]:,}"]
            words = [_path_owner(groups[name]), escape_controls(name)[: WIDTH // 2]]
            rows.append([*figures, share(cycles[name], self.cycles), *words])
        if groups:
            yield from table(rows, ">>><<", indent=2)
        if len(groups) > MOST_ROWS:
            yield f"  and {len(groups) - MOST_ROWS:,} more"

    def _advice(self) -> Iterator[str]:
        """The same tip for several launches of one name counts once, with all that it saves."""
        saved: dict[str, int] = defaultdict(int)
        for name, profile in self._launches():
            for tip in profile.advice:
                saved[f"{name}: {tip['message']}"] += tip["cycles"]
        best = sorted(saved, key=lambda message: -saved[message])[:MOST_TIPS]
        for number, message in enumerate(best, 1):
            yield from wrapped(f"{message}. {saving(saved[message], self.cycles)}", f"  {number}. ")


def _path_owner(profiles: list[Figures]) -> str:
    """The pipe that has the most of these launches' critical paths, with its share."""
    cycles: dict[str, int] = defaultdict(int)
    for profile in profiles:
        for pipe, length in profile.critical_path["pipes"].items():
            cycles[pipe] += length
    owner = max(cycles, key=cycles.__getitem__, default="")
    return f"{owner} {cycles[owner] / sum(cycles.values()):.0%}" if owner else ""
