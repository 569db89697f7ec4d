"""A row for each task, with the columns of the vendor profiler's op_summary.csv."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from ..host.tables import csv_bytes
from ..isa.machine import Pipe
from ..profile.figures import Stage, recording_of
from ..profile.recording import Core
from .network import Network
from .plan import CpuStep, Plan, Step
from .result import Task

_PIPES = {
    "aic": {
        "mac": Pipe.M,
        "scalar": Pipe.S,
        "mte1": Pipe.MTE1,
        "mte2": Pipe.MTE2,
        "fixpipe": Pipe.FIX,
    },
    "aiv": {"vec": Pipe.V, "scalar": Pipe.S, "mte2": Pipe.MTE2, "mte3": Pipe.MTE3},
}
_TIMES = {"aic": "aicore_time(us)", "aiv": "aiv_time(us)"}
_OTHER_KIND = {"aic": "vector", "aiv": "cube"}  # a coupled core is both
_TASK_TYPES = {
    frozenset({"vector"}): "AI_VECTOR_CORE",
    frozenset({"cube", "vector"}): "MIX_AIC",
    frozenset(): "AI_CPU",
}
_TYPE_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}
_COLUMNS = [
    *("Task ID", "Op Name", "OP Type", "Task Type"),
    *("Task Start Time(us)", "Task Duration(us)", "Task Wait Time(us)", "Block Dim"),
    *("Input Shapes", "Input Data Types", "Output Shapes", "Output Data Types"),
]


def op_summary(
    plan: Plan, tasks: Iterable[Task], stages: Iterable[Stage], clock_mhz: float
) -> bytes:
    """The AI CPU has no simulated time, so its tasks have none here."""
    steps, end = {step.name: step for step in plan.steps}, 0
    rows: list[list[object]] = [[*_COLUMNS, *(name for name, _ in _pipe_cells([], 1))]]
    for number, (task, stage) in enumerate(zip(tasks, stages, strict=True)):
        cores = list(recording_of(stage.profile).cores) if stage.profile else []
        kind = _TASK_TYPES.get(frozenset(core.kind for core in cores), "AI_CORE")
        times = [
            f"{cycles / clock_mhz:.3f}" for cycles in (task.start, task.cycles, task.start - end)
        ]
        tensors = _tensor_cells(plan.network, steps[task.name])
        pipes = [cell for _, cell in _pipe_cells(cores, clock_mhz)]
        rows.append([number, task.name, task.operator, kind, *times, task.blocks, *tensors, *pipes])
        end = task.start + task.cycles
    return csv_bytes(rows)


def _tensor_cells(network: Network, step: Step) -> Iterator[str]:
    """A copy that was added shows what it moves; other tasks show the model's own tensors."""
    if step.is_helper and not isinstance(step, CpuStep):
        sides = [
            [(v.shape, v.dtype) for v in views.values()][:1] for views in (step.reads, step.writes)
        ]
    else:
        names = (step.operator.inputs, step.operator.outputs)
        tensors = [[network.tensors[name] for name in side if name] for side in names]
        sides = [
            [(t.shape or (), t.dtype) for t in side if t.dtype is not None] for side in tensors
        ]
    for side in sides:
        yield ";".join(",".join(map(str, shape)) for shape, _ in side)
        yield ";".join(_TYPE_NAMES.get(dtype.name, dtype.name.upper()) for _, dtype in side)


def _pipe_cells(cores: list[Core], clock_mhz: float) -> Iterator[tuple[str, object]]:
    """Times are means over the cores of a kind, and total cycles are their sum."""
    for side, pipes in _PIPES.items():
        own = [core for core in cores if core.kind != _OTHER_KIND[side]]
        active = fmean([core.active_cycles for core in own] or [0])
        yield _TIMES[side], f"{active / clock_mhz:.3f}"
        yield f"{side}_total_cycles", sum(core.active_cycles for core in own)
        for name, pipe in pipes.items():
            busy = fmean([core.busy_cycles[pipe] for core in own] or [0])
            yield f"{side}_{name}_time(us)", f"{busy / clock_mhz:.3f}"
            yield f"{side}_{name}_ratio", f"{busy / max(active, 1):.3f}"
