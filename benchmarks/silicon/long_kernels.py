"""Published timings of kernels that run for 185 microseconds or more on Ascend 910B.

The figures are the vendor's, from the best-practice samples of CANN asc-devkit
(github.com/mirror-cann/asc-devkit, commit 82b89a15f263, CANN Open Software License 2.0).
Only figures were taken. Most are single runs.
"""

from .case import Case, pipe_times


def _add(name: str, cores: int, task: float, *pipes: float, **defines: int) -> Case:
    times = pipe_times("v mte2 mte3", *pipes)
    return Case(f"add-{name}", "add", "add", defines, task, times, cores, ladder="add")


def _bank(name: str, cycles: float, **defines: int) -> Case:
    return Case(f"bank-{name}", "bank", "banks", defines, cycles, noise=0.005, ladder="bank")


def _load(name: str, tile: tuple[int, int], task: float, mte2: float = 0, **defines: int) -> Case:
    defines |= {"TILE_ROWS": tile[0], "TILE_COLS": tile[1], "TO_L1": int(name.startswith("l1"))}
    times, ladder = {"mte2": mte2} if mte2 else {}, "load-4x" if "PASSES" in defines else "load"
    return Case(f"load-{name}", "load", "load", defines, task, times, ladder=ladder)


def _matmul(name: str, task: float, *pipes: float, **defines: int) -> Case:
    return Case(name, "matmul", "matmul", defines, task, pipe_times("m mte1 mte2", *pipes))


_LARGE = {"TILE": 16384}
_SMALL_MATRIX = {"ROWS": 6144, "COLS": 512, "SHARED": 1}
_ONE_BUFFER = {"A_DEPTH": 64, "B_DEPTH": 64, "BUFFERS": 1}
_ONE_CORE = {"BLOCK_M": 8192, "BLOCK_N": 8192, **_ONE_BUFFER}
_TWO_ROUNDS = {"BLOCK_M": 1024, "ROUNDS": 2}

LONG = (
    # The loop's time is linear in the rows.
    Case("add-scalar", "add", "add", {"SCALAR_LOOP": 1, "ROWS": 8}, 1239689.1,
         blocks=1, scale=1024, ladder="add"),
    _add("vector", 1, 6909.6, 761.65, 6208.762, 2613.205),
    _add("multicore", 48, 306.58, 15.885, 215.485, 54.33),
    _add("large", 48, 268.5, 12.845, 184.369, 57.354, **_LARGE),
    _add("double", 48, 264.02, 12.846, 250.528, 84.988, **_LARGE, SETS=2),
    _add("bypass", 48, 187.68, 12.846, 175.997, 160.291, **_LARGE, SETS=2, BYPASS=1),
    _add("skewed", 48, 184.52, 6.954, 171.611, 121.442,
         TILE=16256, SETS=2, BYPASS=1, SKEWED=1),
    _bank("clean", 86),
    _bank("read-read", 150, SRC1=0x4000, DST=0x10000),
    _bank("write-aligned", 86, DST=0x4000),
    _bank("write-skew", 135, DST=0x4020),
    _bank("in-place", 86, DST=0x10100),
    _load("ub-row", (1, 64), 564.84, 548.161),
    _load("ub-large", (64, 1024), 215.82, 202.657),
    _load("ub-unaligned", (64, 1024), 275.3, 259.047, COLS=12287),
    _load("ub-sliced", (64, 1024), 365.74, PASSES=4, SLICES=4),
    _load("ub-shared", (128, 64), 539.42, 474.717, **_SMALL_MATRIX),
    _load("ub-rotated", (128, 64), 328.88, 307.38, **_SMALL_MATRIX, ROTATED=1),
    _load("l1-small", (64, 64), 300.7, 283.508),
    _load("l1-large", (64, 256), 230.24, 214.519),
    _load("l1-whole", (64, 1024), 899.34, PASSES=4),
    _matmul("mm-hand", 4121.16, 3081.664, 2538.348, 3552.248),
)  # fmt: skip

# The code of the vendor's matmul library is unpublished, so these are guesses, and are not scored.
LIBRARY = (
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
