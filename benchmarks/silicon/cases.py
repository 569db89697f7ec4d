"""Published timings of whole kernels on Ascend 910B, and how to run each one here.

The figures are the vendor's, from the best-practice samples of CANN asc-devkit
(github.com/mirror-cann/asc-devkit, commit 82b89a15f263, CANN Open Software License 2.0).
Only figures were taken. Most are single runs.
"""

from typing import Literal, NamedTuple

CREDIT = (
    "Measurements: Huawei's CANN asc-devkit samples (commit 82b89a15f263, CANN Open Software\n"
    "License 2.0) and, for single instructions, Ascend mskpp (commit 065b75cc9d40, Mulan PSL v2)."
)

# fitted: some figure of the chip file was chosen to match it. held out: none was.
# imitated: the vendor's code is unpublished, so the kernel here is a guess, and is not scored.
Role = Literal["fitted", "held out", "imitated"]


class Case(NamedTuple):
    name: str
    role: Role
    kernel: str
    defines: dict[str, int]
    silicon: float  # microseconds of task time; for the bank cases, cycles per add
    pipes: dict[str, float]  # microseconds, as a mean over the cores used
    blocks: int | None = None
    scale: int = 1  # the kernel runs on this fraction of the data

    @property
    def family(self) -> str:
        """Cases of one family do the same work, so their ranking means something."""
        return "load-4x" if "PASSES" in self.defines else self.name.partition("-")[0]


def _pipes(names: str, *times: float) -> dict[str, float]:
    return dict(zip(names.split(), times, strict=True))


def _add(name: str, role: Role, cores: int, task: float, *pipes: float, **defines: int) -> Case:
    return Case(f"add-{name}", role, "add", defines, task, _pipes("v mte2 mte3", *pipes), cores)


def _bank(name: str, role: Role, cycles: float, **defines: int) -> Case:
    return Case(f"bank-{name}", role, "banks", defines, cycles, {})


def _load(
    name: str, role: Role, tile: tuple[int, int], task: float, mte2: float = 0, **defines: int
) -> Case:
    defines |= {"TILE_ROWS": tile[0], "TILE_COLS": tile[1], "TO_L1": int(name.startswith("l1"))}
    return Case(f"load-{name}", role, "load", defines, task, {"mte2": mte2} if mte2 else {})


def _matmul(name: str, task: float, *pipes: float, **defines: int) -> Case:
    role: Role = "imitated" if name.startswith("lib") else "fitted"
    return Case(name, role, "matmul", defines, task, _pipes("m mte1 mte2", *pipes))


_LARGE = {"TILE": 16384}
_SMALL_MATRIX = {"ROWS": 6144, "COLS": 512, "SHARED": 1}
_ONE_BUFFER = {"A_DEPTH": 64, "B_DEPTH": 64, "BUFFERS": 1}
_ONE_CORE = {"BLOCK_M": 8192, "BLOCK_N": 8192, **_ONE_BUFFER}
_TWO_ROUNDS = {"BLOCK_M": 1024, "ROUNDS": 2}

CASES = (
    # A scalar load needs real data, and the loop's time is linear in the rows.
    Case("add-scalar", "fitted", "add", {"SCALAR_LOOP": 1, "ROWS": 64}, 1239689.1, {}, 1, 128),
    _add("vector", "fitted", 1, 6909.6, 761.65, 6208.762, 2613.205),
    _add("multicore", "fitted", 48, 306.58, 15.885, 215.485, 54.33),
    _add("large", "held out", 48, 268.5, 12.845, 184.369, 57.354, **_LARGE),
    _add("double", "fitted", 48, 264.02, 12.846, 250.528, 84.988, **_LARGE, SETS=2),
    _add("bypass", "held out", 48, 187.68, 12.846, 175.997, 160.291, **_LARGE, SETS=2, BYPASS=1),
    _add("skewed", "held out", 48, 184.52, 6.954, 171.611, 121.442,
         TILE=16256, SETS=2, BYPASS=1, SKEWED=1),
    _bank("clean", "fitted", 86),
    _bank("read-read", "held out", 150, SRC1=0x4000, DST=0x10000),
    _bank("write-aligned", "fitted", 86, DST=0x4000),
    _bank("write-skew", "fitted", 135, DST=0x4020),
    _bank("in-place", "held out", 86, DST=0x10100),
    _load("ub-row", "fitted", (1, 64), 564.84, 548.161),
    _load("ub-large", "fitted", (64, 1024), 215.82, 202.657),
    _load("ub-unaligned", "fitted", (64, 1024), 275.3, 259.047, COLS=12287),
    _load("ub-sliced", "fitted", (64, 1024), 365.74, PASSES=4, SLICES=4),
    _load("ub-shared", "fitted", (128, 64), 539.42, 474.717, **_SMALL_MATRIX),
    _load("ub-rotated", "fitted", (128, 64), 328.88, 307.38, **_SMALL_MATRIX, ROTATED=1),
    _load("l1-small", "fitted", (64, 64), 300.7, 283.508),
    _load("l1-large", "held out", (64, 256), 230.24, 214.519),
    _load("l1-whole", "held out", (64, 1024), 899.34, PASSES=4),
    _matmul("mm-hand", 4121.16, 3081.664, 2538.348, 3552.248),
    _matmul("lib-small", 759363.98, 141699.459, 162104.184, 582515.828,
            TILE_M=64, TILE_N=64, **_ONE_CORE),
    _matmul("lib-tiled", 249467.08, 81477.188, 52003.703, 195613.432, **_ONE_CORE),
    _matmul("lib-multicore", 12283.84, 3394.884, 2166.824, 8616.671, **_ONE_BUFFER),
    _matmul("lib-chunked", 5039.86, 3116.472, 2332.914, 4051.458,
            A_DEPTH=128, B_DEPTH=128, UNIT_FLAGS=0),
    _matmul("lib-full-l1", 4156.76, 3352.087, 2750.454, 3778.555, UNIT_FLAGS=0),
    _matmul("lib-constant", 4053.44, 3163.682, 2609.617, 3513.806, **_TWO_ROUNDS, UNIT_FLAGS=0),
    _matmul("lib-unit-flag", 4012.44, 3076.396, 2533.512, 3435.584, **_TWO_ROUNDS),
)  # fmt: skip
