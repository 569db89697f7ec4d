"""Published timings of short, vector-heavy and convolution kernels on Atlas A2 and A3.

Only figures were taken, from these repositories on github.com:

- element-wise: BobbyWeng/cannbot-ascendc-vs-pypto, commit 2da58fc7182b, the medians of 700
  launches in a row in operators/*/reports/raw.
- probes and group norm: Yihuace/tile-ascendnpu-ops, commit bba136770db6, from tuning logs that
  report about 5% drift between sessions; the probes' code is in chaigua/tilelang-agent, commit
  06e1a1aefb82. They are repeated launches under the vendor's profiler, in which L2 looks cold.
- top-k and convolution: hw-native-sys/pto-isa, commit 3186c381bd49, CANN Open Software License
  2.0. The samples launch once, so these are taken for first launches.
"""

from .case import Case, pipe_times

# HBM's rate is inferred: half of the 910B1's bytes a second.
_910B4 = {"groups": 20, "clock_mhz": 1500, "hbm.rate": 573, "l2.size": 96 << 20}
# The source gives no variant. These two figures are from its profiles.
_ELEMENTWISE_CARD = {"groups": 20, "clock_mhz": 1650}
_INPUTS = {"relu": 1, "mul": 2, "sum": 4}


def _probe(name: str, cores: int, task: float, **defines: int) -> Case:
    return Case(name, "probe", "probe", defines, task, blocks=cores, card=_910B4)


def _elementwise(kind: str, tiles: int, share: int, task: float, *cycles_a_tile: int) -> Case:
    defines = {"INPUTS": _INPUTS[kind], "TILES": tiles, "SHARE": share}
    tiles_a_core = tiles / -(-tiles // share)
    times = (cycles * tiles_a_core / _ELEMENTWISE_CARD["clock_mhz"] for cycles in cycles_a_tile)
    pipes = pipe_times("v mte2 mte3", *times)
    name, family = f"{kind}-{tiles}", "elementwise"
    return Case(name, family, family, defines, task, pipes, launch="warm", card=_ELEMENTWISE_CARD)


def _norm(rows: int, cols: int, task: float, *pipes: float) -> Case:
    defines, times = {"ROWS": rows, "COLS": cols}, pipe_times("v mte2 mte3", *pipes)
    return Case(f"norm-{cols}", "norm", "norm", defines, task, times, card=_910B4)


def _topk(rows: int, task: float, *percents: float) -> Case:
    times = pipe_times("v mte2 mte3", *(task * percent / 100 for percent in percents))
    return Case(f"topk-{rows}", "topk", "topk", {"ROWS": rows}, task, times, launch="first")


def _conv(task: float, percents: tuple[float, ...] = (), **defines: int) -> Case:
    times = {pipe: task * part / 100 for pipe, part in zip(("m", "mte1"), percents, strict=False)}
    return Case(f"conv-{defines['C']}", "conv", "conv", defines, task, times, launch="first")


_CASES = (
    _probe("empty-1", 1, 1.13),
    _probe("empty-29", 29, 2.32),
    _probe("empty-40", 40, 2.90),
    _probe("poke-128", 40, 6.17, ROWS=128),
    _probe("read-32-8k", 32, 6.94, ROWS=32, COLS=32768, TILE=8192),
    _probe("read-128-4k", 40, 13.94, ROWS=128, COLS=16384, TILE=4096),
    _probe("read-128-16k", 40, 12.35, ROWS=128, COLS=16384, TILE=16384),
    _elementwise("relu", 12, 1, 1.94, 123, 307, 332),
    _elementwise("relu", 96, 5, 2.96, 102, 265, 304),
    _elementwise("relu", 768, 39, 9.48, 97, 304, 312),
    _elementwise("mul", 24, 2, 2.40, 176, 376, 307),
    _elementwise("mul", 192, 10, 4.74, 166, 415, 353),
    _elementwise("sum", 48, 3, 3.68, 479, 769, 350),
    _elementwise("sum", 768, 39, 21.48, 469, 787, 343),
    _norm(256, 4096, 11.33, 4.7, 2.75, 1.17),
    _norm(64, 7200, 5.96, 1.98, 1.29, 0.79),
    _topk(2304, 161.375, 88.7, 12.4, 10.1),
    _topk(4800, 324.106, 94, 11.7, 10.4),
    _conv(32.2, (52.9,), C=128, H=8, W=48, N=1536),
    # The source's columns for MTE1 and MTE2 look swapped here, and are taken so.
    _conv(1097.9, (90.8, 80.4), C=512, H=16, W=96, N=6144),
)

SHORT = tuple(case._replace(noise=0.04) for case in _CASES)

# The first of the 700 launches. Each is one sample of a time that varies widely, so they guide
# the fit only a little, and are not scored.
_FIRST_TIMES = {
    "relu-12": 9.50,
    "relu-96": 10.54,
    "relu-768": 20.96,
    "mul-24": 13.36,
    "mul-192": 14.10,
    "sum-48": 17.68,
    "sum-768": 54.60,
}
FIRST = tuple(
    case._replace(name=f"first-{case.name}", silicon=time, pipes={}, launch="first", noise=0.15)
    for case in SHORT
    if (time := _FIRST_TIMES.get(case.name))
)
