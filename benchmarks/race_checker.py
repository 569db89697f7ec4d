"""What the race checker costs on loops of small instructions: python -m benchmarks.race_checker

Each row is a run with race and missing-barrier on, against the same run with no checks, and the
size of the core's control state after that run and after one ten times as long.
"""

import sys
from functools import partial
from pathlib import Path

from .measure import medians, print_table

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "races"))

from workloads import SPREAD, STEADY, Workload, state_bytes


def _run(workload: Workload, passes: int, check: bool) -> None:
    with workload.machine(passes, check) as machine:
        machine.run_to_end()


def _kibibytes(workload: Workload, passes: int) -> str:
    with workload.machine(passes) as machine:
        machine.run_to_end()
        return f"{state_bytes(machine) // 1024:,}"


def _row(name: str, workload: Workload, passes: int) -> list[str]:
    on, off = medians(*(partial(_run, workload, passes, each) for each in (True, False)), rounds=5)
    sizes = _kibibytes(workload, passes), _kibibytes(workload, 10 * passes)
    return [name, f"{passes:,}", f"{on / off:.2f}", *sizes]


if __name__ == "__main__":
    workloads = (STEADY | SPREAD).items()
    print_table(
        ["Loop", "Passes", "Time, on / off", "State, KiB", "At 10x the passes"],
        (_row(name, each, max(1, 100_000 // each.blocks)) for name, each in workloads),
    )
