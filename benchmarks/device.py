"""Time and memory over 10,000 launches on one device: python -m benchmarks.device

Each launch adds its last result to itself, into a new tensor, with all checks on.
"""

import resource
import statistics
import time
from collections.abc import Iterator

import numpy as np

import npu_emu
from npu_emu.programs import EXAMPLES

from .measure import print_table

LAUNCHES, ROW = 10_000, 2_000


def rows() -> Iterator[list[str]]:
    add, device = npu_emu.load(EXAMPLES["add"].path), npu_emu.Device("910b")
    x = device.put(np.zeros(16384, np.float16))
    for first in range(0, LAUNCHES, ROW):
        times = []
        for _ in range(ROW):
            start = time.process_time()
            x = device.launch(add, {"x": x, "y": x}, threads=1).outputs["z"]
            times.append(time.process_time() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        figures = f"{1e6 * statistics.median(times):.0f}", f"{peak:.1f}", f"{device.memory_used:,}"
        yield [f"{first + 1:,} to {first + ROW:,}", *figures]


if __name__ == "__main__":
    print_table(["Launches", "Median CPU time, us", "Peak memory, MB", "Device bytes"], rows())
