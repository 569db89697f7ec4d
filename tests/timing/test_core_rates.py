"""What instructions cost on their own core: rates, latencies and UB's banks."""

import random

import pytest
from stopwatch import chip_with, cycles


def beats(instruction, chip=None):
    """Cycles a repeat."""
    few, many = (cycles(f"{instruction}, repeat={n}", chip=chip) for n in (4, 20))
    return (many - few) / 16


def ub(*offsets):
    return ", ".join(f"UB_BASE + {offset}" for offset in offsets)


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        (f"vadd.f16 {ub(0x20000, 0, 0x10100)}", 1),
        (f"vadd.f16 {ub(0, 0x10020, 0x20020)}", 2),  # both sources in the same groups
        (f"vmul.f16 {ub(0x20000, 0, 0)}", 1),  # one source, named twice
        (f"vadd.f16 {ub(0x20000, 0, 0x10100)}, src0_bs=0", 1),
        (f"vadd.f16 {ub(0x20000, 0, 0x10100)}, src1_rs=0", 1.5),  # they meet every other repeat
        (f"vadd.f16 {ub(0x20000, 0, 0x10020)}, mask=16", 1),  # disabled blocks are not read
        (f"vabs.f16 {ub(0x20000, 0)}, src_bs=16", 8),
        (f"vabs.f16 {ub(0x20000, 0)}, src_bs=8", 4),
        (f"vabs.f16 {ub(0x20000, 0)}, src_bs=17", 1),
        (f"vabs.f16 {ub(0x20000, 0)}, dst_bs=16", 8),
        (f"vabs.f16 {ub(0x4000, 0)}", 1),  # the write lines up with the read, and waits a repeat
        (f"vabs.f16 {ub(0x4020, 0)}", 2),
        (f"vabs.f16 {ub(0x14020, 0)}", 1),  # the same groups, but another bank
        (f"vabs.f16 {ub(0x10E20, 0x10020)}, mask=16, dst_rs=0, src_rs=0", 2),
        (f"vabs.f16 {ub(0x10000, 0x10020)}, mask=16, dst_rs=0, src_rs=0", 1),
        (f"vexp.f16 {ub(0x20000, 0)}", 4),
        (f"vexp.f32 {ub(0x20000, 0)}", 2),
        (f"vexp.f16 {ub(0x20000, 0)}, src_bs=8", 4),  # slow arithmetic hides a conflict
        (f"vmadd.f16 {ub(0x20000, 0, 0x10100)}", 2),  # three reads cannot fit in one cycle
        (f"vconv.f32.f16 {ub(0x20000, 0)}", 1),
        (f"vcmax.f16 {ub(0x20000, 0)}", 7),
    ],
)
def test_cycles_a_repeat(instruction, expected):
    assert beats(instruction, chip_with("banks.read_write_cycles = 1")) == expected


def plain_beats(streams, repeats):
    """The bank rules, block by block. `streams` are (first block, bs, rs): dst, then sources."""

    def groups(stream, repeat):
        first, bs, rs = stream
        return [(first + repeat * rs + i * bs) % 16 for i in range(8 if bs else 1)]

    def bank(stream, repeat):
        return (stream[0] + repeat * stream[2]) // 2048

    dst, *sources = streams
    total = 0
    for r in range(repeats):
        reads, writes = [g for source in sources for g in groups(source, r)], groups(dst, r)
        total += max(*map(reads.count, reads), *map(writes.count, writes))
        near = [source for source in sources if bank(source, r) == bank(dst, r)]
        total += all(any(set(groups(s, at)) & set(writes) for s in near) for at in (r, r + 1))
    return total


@pytest.mark.parametrize("seed", range(40))
def test_conflicts_match_a_plain_count(seed):
    rng = random.Random(seed)
    chip = chip_with("banks.read_write_cycles = 1")
    streams = [
        (rng.randrange(4000), rng.choice([low, 1, 1, 2, 3, 8]), rng.choice([0, 1, 8, 8, 12, 16]))
        for low in (1, 0, 0)
    ]
    repeats = rng.randrange(1, 100)
    strides = ", ".join(
        f"{name}_bs={bs}, {name}_rs={rs}"
        for name, (_, bs, rs) in zip(("dst", "src0", "src1"), streams, strict=True)
    )
    add = f"vadd.f32 {ub(*(32 * first for first, _, _ in streams))}, {strides}, repeat={repeats}"
    one_beat = cycles(f"vadd.f32 {ub(0x20000, 0, 0x10100)}", chip=chip)
    assert cycles(add, chip=chip) - one_beat + 1 == plain_beats(streams, repeats)


def test_count_costs_what_its_repeats_do():
    add = f"vadd.f16 {ub(0x20000, 0, 0x10100)}"
    assert cycles(f"{add}, count={128 * 9 + 1}") == cycles(f"{add}, repeat=10")


def mmad(element, m, k, n):
    return f"mmad.{element} L0C_BASE, L0A_BASE, L0B_BASE, {m}, {k}, {n}\n"


@pytest.mark.parametrize(
    ("element", "work"), [("f16", 256), ("bf16", 256), ("s8", 128), ("f32", 1024)]
)
def test_mmads_follow_each_other_at_the_cubes_rate(element, work):
    one = mmad(element, 128, 64, 128)
    assert cycles(one * 2) - cycles(one) == work + chip_with().cube.setup


def test_a_ragged_mmad_pays_for_whole_fractals():
    assert cycles(mmad("f16", 17, 33, 1)) == cycles(mmad("f16", 32, 48, 16))


def test_l0b_fills_at_half_the_rate_of_l0a():
    def more(side):
        load = f"load2d_{side}.f16 L0{side.upper()}_BASE, L1_BASE, repeat="
        return cycles(load + "64") - cycles(load + "32")

    assert (more("a"), more("b")) == (64, 128)


def test_the_chip_file_sets_the_rates():
    chip = chip_with("vector.cycles.vabs = [3, 5]")
    assert [beats(f"vabs.{t} {ub(0x20000, 0)}", chip) for t in ("f16", "f32")] == [3, 5]
