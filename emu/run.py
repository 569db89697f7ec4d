"""Runs a launch on the engine, and gathers the result with its findings in words."""

from collections.abc import Collection

from .analysis.coverage import unreached_lines
from .engine.machine import Machine, Progress
from .engine.records import Status
from .launch import Launch
from .launch.prepare import OUTPUT_ROLES
from .report import read_findings
from .result import Result


def run_launch(
    launch: Launch, progress: Progress | None = None, wanted: Collection[str] = ()
) -> Result:
    """The result of a whole run, whether or not it has findings.

    Its outputs include the workspaces that `wanted` names.
    """
    with Machine(launch) as machine:
        machine.run_to_end(progress)
        return result_of(machine, wanted)


def result_of(machine: Machine, wanted: Collection[str] = ()) -> Result:
    launch, totals, usage = machine.launch, machine.totals(), machine.usage()
    finished = machine.status is Status.FINISHED
    computed = finished and not launch.options.timing_only
    outputs = [t.name for t in launch.kernel.tensors if t.role in OUTPUT_ROLES or t.name in wanted]
    return Result(
        kernel=launch.kernel.name,
        chip=launch.chip.name,
        calibrated=launch.chip.calibrated,
        blocks=launch.blocks,
        cycles=totals.cycles,
        time_us=totals.cycles / launch.chip.clock_mhz,
        instructions=totals.instructions,
        icache=usage.icache,
        prints=machine.prints,
        pipes=usage.pipes,
        pipes_by_core_kind=usage.pipes_by_core_kind,
        findings=launch.options.judge(read_findings(machine)),
        launch=machine.launch_kind,
        notes=list(launch.notes),
        unreached=unreached_lines(launch.index, machine.reached()) if finished else [],
        outputs={name: machine.tensors[name] for name in outputs if computed},
    )
