"""A run of a graph in words and tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..diag.terminal import table
from ..host.resources import describe_bytes
from .result import GraphResult, Task

_COSTLIEST = 5
_NAME_WIDTH = 60


def report(result: GraphResult, every_task: bool = False, matching: Sequence[str] = ()) -> str:
    """`matching` names the outputs that are as the user expects."""
    launches = [task for task in result.tasks if task.engine == "ai_core"]
    sections = [
        _totals(result, launches),
        _by_operator(result, launches),
        _tasks(result, launches, every_task),
        _ai_cpu([task for task in result.tasks if task.engine == "ai_cpu"]),
        _comparison(result.tasks),
        [f"{name} is as expected" for name in matching],
    ]
    texts = ("\n".join(map(escape_controls, section)) for section in sections)
    return "\n\n".join(filter(None, texts))


def _totals(result: GraphResult, launches: list[Task]) -> Iterator[str]:
    nominal = "" if result.calibrated else " (nominal rates)"
    yield (
        f"{result.kernel} on {result.chip}: {counted(len(launches), 'task')} on the AI Core, "
        f"{result.cycles:,} cycles, {result.time_us:,.1f} us{nominal}"
    )
    yield (
        f"Weights take {describe_bytes(result.weight_bytes)}, and the arena "
        f"{describe_bytes(result.arena_bytes)} for a peak of "
        f"{describe_bytes(result.peak_live_bytes)} live"
    )


def _by_operator(result: GraphResult, launches: list[Task]) -> Iterator[str]:
    groups: dict[str, list[Task]] = defaultdict(list)
    for task in launches:
        groups[task.operator].append(task)
    rows = [["operator", "tasks", "cycles", "share", "cores", "bottleneck"]]
    for operator, tasks in sorted(groups.items(), key=lambda group: -_cycles(group[1])):
        rows.append([operator, str(len(tasks)), *_figures(result, tasks)])
    if between := result.cycles - _cycles(launches):
        rows.append(["between launches", "", f"{between:,}", f"{between / result.cycles:.0%}"])
    if launches:
        yield from table(rows, "<>>>><", indent=2)


def _tasks(result: GraphResult, launches: list[Task], every_task: bool) -> Iterator[str]:
    costliest = sorted(launches, key=lambda task: -task.cycles)[:_COSTLIEST]
    rows = [["task" if every_task else "costliest tasks", "cycles", "share", "cores", "bottleneck"]]
    rows[0].append("computes")
    for task in launches if every_task else costliest:
        name = task.name if every_task else _shortened(task.name)
        rows.append([escape_controls(name), *_figures(result, [task]), _computes(task)])
    if len(launches) > 1 or (launches and every_task):
        yield from table(rows, "<>>><<", indent=2)


def _figures(result: GraphResult, tasks: list[Task]) -> list[str]:
    """Cycles, their share, cores and the bottleneck. For several tasks, that of most cycles."""
    cycles = _cycles(tasks)
    fewest, most = min(task.cores for task in tasks), max(task.cores for task in tasks)
    owners: Counter[str] = Counter()
    for task in tasks:
        owners[task.bottleneck] += task.cycles
    cores = str(most) if fewest == most else f"{fewest}-{most}"
    return [
        f"{cycles:,}",
        f"{cycles / max(result.cycles, 1):.0%}",
        cores,
        owners.most_common(1)[0][0],
    ]


def _computes(task: Task) -> str:
    kinds = list(dict.fromkeys(task.op_types))
    return " ".join(kinds) if len(kinds) <= 4 else f"{task.operator}, of {len(task.op_types)} nodes"


def _ai_cpu(tasks: list[Task]) -> Iterator[str]:
    if not tasks:
        return
    spent = sum(task.host_us for task in tasks) / 1000
    count = counted(len(tasks), "task")
    on_host = f": {spent:,.1f} ms on this host" if spent else ""
    yield f"{count} on the AI CPU, not in the cycles{on_host}"
    groups: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in tasks:
        groups[task.operator, task.reason].append(task)
    rows = [["operator", "tasks", "moved", "why"]]
    for (operator, reason), group in groups.items():
        moved = describe_bytes(sum(task.bytes_moved for task in group))
        rows.append([operator, str(len(group)), moved, escape_controls(reason)])
    yield from table(rows, "<>><", indent=2)


def _comparison(tasks: list[Task]) -> Iterator[str]:
    if errors := {task.name: task.error for task in tasks if task.error is not None}:
        name = max(errors, key=errors.__getitem__)
        yield (
            f"Compared {counted(len(errors), 'task')} with the reference: the furthest off is "
            f"{_shortened(name)}, by {errors[name]:.2g} of its largest value"
        )


def _cycles(tasks: Iterable[Task]) -> int:
    return sum(task.cycles for task in tasks)


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else f"...{name[3 - _NAME_WIDTH :]}"
