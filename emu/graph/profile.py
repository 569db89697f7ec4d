"""The profile of a run of a graph, as the API returns it."""

from dataclasses import replace
from typing import Any

from ..host.files import PathLike, write_whole
from ..profile.sequence import SequenceProfile
from .loaded import LoadedPlan
from .op_summary import op_summary
from .report import report
from .result import GraphResult


class GraphProfile:
    """`str` gives the report that `npu-emu graph` prints. `result` is what `run` would have
    returned, with each task's bottleneck: the owner of most of its critical path."""

    def __init__(self, result: GraphResult, sequence: SequenceProfile, loaded: LoadedPlan):
        tasks = list(result.tasks)
        for index, stage in enumerate(sequence.stages):
            if stage.profile:
                owner = next(iter(stage.profile.critical_path["pipes"]), "launch")
                tasks[index] = replace(tasks[index], bottleneck=owner)
        self.result = replace(result, tasks=tasks)
        self._sequence, self._plan = sequence, loaded.plan
        self._clock_mhz = loaded.target.chip.clock_mhz

    def __repr__(self) -> str:
        return f"<GraphProfile of {self.result.kernel}>"

    def __str__(self) -> str:
        return report(self.result)

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self.result.to_json()

    def save_html(self, path: PathLike) -> None:
        """Writes one timeline for the whole network, as a page that needs no network."""
        self._sequence.save_html(path)

    def save_perfetto(self, path: PathLike) -> None:
        """Writes that timeline as Chrome trace JSON."""
        self._sequence.save_perfetto(path)

    def save_csv(self, path: PathLike) -> None:
        """Writes a row for each task, with the columns of the vendor's op_summary.csv."""
        rows = op_summary(self._plan, self.result.tasks, self._sequence.stages, self._clock_mhz)
        with write_whole(path) as file:
            file.write(rows)
