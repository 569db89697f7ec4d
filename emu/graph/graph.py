"""Graphs: load one, then run it."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import onnx

from ..errors import KernelError, LaunchError
from ..host.files import PathLike, check_writable
from ..isa.chip import Chip
from ..launch import RunOptions
from ..launch.options import checked_options, with_defaults
from ..launch.prepare import open_chip
from ..launch.tensors import Shape
from .inputs import gather_inputs
from .kernels import Target
from .loaded import LoadedPlan
from .model import data_files, read_model
from .pipeline import Pipeline
from .plan import Progress
from .profile import GraphProfile
from .result import GraphResult
from .runner import Runner

_MOST_COMPILED = 4  # each holds its own copy of the weights


class GraphOptions(TypedDict, total=False):
    """The keywords of `Graph.run`. Each is also a flag of `npu-emu graph`."""

    chip: PathLike | Chip
    check: bool
    allow: Iterable[str]
    timing_only: bool
    threads: int | None
    random: bool
    seed: int
    shapes: Mapping[str, Sequence[int]] | None
    compare: bool
    traces: Mapping[str, PathLike] | None


class Graph:
    """A model, as `load_graph` returns it. It is compiled once for each set of shapes and chip."""

    def __init__(self, source: PathLike | onnx.ModelProto, pipeline: Pipeline):
        self._model, self._pipeline = read_model(source), pipeline
        is_file = isinstance(source, str | os.PathLike)
        self._title = Path(source).stem if is_file else self._model.graph.name or "model"
        self._compiled: dict[object, LoadedPlan] = {}  # the most recently used is last
        self._lock = threading.Lock()  # runs share the arena

    def __repr__(self) -> str:
        return f"<Graph {self._title} from {', '.join(self.inputs)} to {', '.join(self.outputs)}>"

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs that must be given."""
        return [str(value.name) for value in self._model.graph.inputs if not value.is_initializer()]

    @property
    def outputs(self) -> list[str]:
        return [str(value.name) for value in self._model.graph.outputs]

    def run(
        self, inputs: Mapping[str, object] | None = None, **options: Unpack[GraphOptions]
    ) -> GraphResult:
        """Runs the model on tensors given by name, which are never changed.

        The options are those of `npu-emu graph`. Raises LaunchError if the run cannot start, and
        KernelError, which holds the result, if it has an error finding.
        """
        with self._lock:
            _, runner = self._start(inputs, options, None)
            result = runner.run(self._title)
        if result.status == "error":
            raise KernelError(result, runner.sources)
        return result

    def profile(
        self, inputs: Mapping[str, object] | None = None, **options: Unpack[GraphOptions]
    ) -> GraphProfile:
        """Runs the model as `run` does, and says where its cycles went.

        Raises LaunchError, but not KernelError: findings are in the profile's `result`.
        """
        return self._profile(inputs, options, None)[0]

    def _profile(
        self, inputs: Mapping[str, object] | None, options: GraphOptions, progress: Progress | None
    ) -> tuple[GraphProfile, dict[str, str]]:
        """Also gives the sources of the kernels that have findings."""
        with self._lock:
            loaded, runner = self._start(inputs, options, progress)
            loaded.device.start_profile()
            result = runner.run(self._title)
            sequence = loaded.device.stop_profile(self._title)
        return GraphProfile(result, sequence, loaded), runner.sources

    def _start(
        self, given: Mapping[str, object] | None, options: GraphOptions, progress: Progress | None
    ) -> tuple[LoadedPlan, Runner]:
        if unknown := options.keys() - GraphOptions.__annotations__.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        shared = {key: value for key, value in options.items() if key in RunOptions.__annotations__}
        asked = with_defaults(RunOptions(**shared))  # type: ignore[typeddict-item]
        each = checked_options(asked, cores=1)
        compares, traces = options.get("compare", False), options.get("traces") or {}
        if compares and each.timing_only:
            raise LaunchError.saying("a timing-only run computes nothing to compare")
        check_writable(traces.values())
        target = Target(open_chip(asked["chip"]))
        shapes, values = gather_inputs(
            self._model.graph,
            given,
            options.get("shapes"),
            asked["random"],
            asked["seed"],
            each.timing_only,
        )
        loaded = self._compile(shapes, target, progress)
        loaded.start(
            check=each.check, allow=each.allow, timing_only=each.timing_only, threads=each.threads
        )
        return loaded, Runner(
            loaded, None if each.timing_only else values, compares, traces, progress
        )

    def _compile(
        self, shapes: dict[str, Shape | None], target: Target, progress: Progress | None
    ) -> LoadedPlan:
        key = (frozenset(shapes.items()), target)
        loaded = self._compiled.pop(key, None)
        if loaded is None:
            plan = self._pipeline.compile(self._model, shapes, target, progress)
            loaded = LoadedPlan(plan, target)
        recent = list(self._compiled.items())[1 - _MOST_COMPILED :]
        self._compiled = dict([*recent, (key, loaded)])
        return loaded

    def _files(self) -> list[str]:
        """What it reads besides the model's own file."""
        sources = (kernel.program._binary.sources for kernel in self._pipeline.kernels)
        return [*data_files(self._model), *(path for each in sources for path in each)]
