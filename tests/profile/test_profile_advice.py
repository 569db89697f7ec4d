"""Each kind of advice appears where it should, and following it helps."""

import re

import pytest

import npu_emu
from support import PROGRAMS, ROOT

SILICON = ROOT / "benchmarks/silicon/kernels"


def loop(body, before="", passes=200):
    return f"""{before}
.reg left, p, t
        li left, {passes}
again:  {body}
        sub left, left, 1
        bnez left, again
        halt"""


def kernel(body):
    return f".kernel k\n{body}\n.end\n"


def profile_of(source, arguments=None, defines=None, **options):
    if isinstance(source, str):
        program = npu_emu.assemble(source, defines, name="k.s")
    else:
        program = npu_emu.load(source, defines)
    return program.profile(arguments, timing_only=True, check=False, **options)


def assert_helps(kind, before, after, words="", line_with=""):
    tips = [tip for tip in before.advice if tip["kind"] == kind]
    assert tips, str(before)
    assert words in tips[0]["message"]
    assert line_with in before._run.index.text(tips[0]["file"], tips[0]["line"])
    saved = before.result.cycles - after.result.cycles
    assert saved > 0.03 * before.result.cycles, str(after)
    assert tips[0]["cycles"] / 4 < saved < tips[0]["cycles"] * 4, "the estimate is far out"


def assert_cures(kind, before, after, **expected):
    assert_helps(kind, before, after, **expected)
    assert kind not in [tip["kind"] for tip in after.advice], str(after)


def both_ways(source, arguments=None, **options):
    return [profile_of(source, arguments, {"FIXED": fixed}, **options) for fixed in (0, 1)]


@pytest.mark.parametrize("chip", ["davinci", "910b"])
@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("vadd.f16 zs, xs, ys, repeat=64", "both sources are in one bank group; move ys by 256"),
        ("vadd.f16 xs, xs, ys, repeat=64", "both sources are in one bank group; move ys by"),
        ("vabs.f16 ys[16], xs, repeat=63", "the destination shares a bank with a source; move"),
    ],
)
def test_the_padding_that_is_spelled_out_removes_a_bank_conflict(chip, statement, cause):
    buffers = "".join(f".buffer {name}, ub, f16[16384]\n" for name in ("xs", "ys", "zs"))
    source = kernel(loop(statement, buffers))
    before = profile_of(source, chip=chip)
    name, padding = re.search(r"move (\w+) .*`(.*)`", str(before.advice)).groups()
    after = profile_of(source.replace(f".buffer {name}", f"{padding}\n.buffer {name}"), chip=chip)
    assert_cures("bank-conflict", before, after, words=cause, line_with=statement)


@pytest.mark.parametrize("name", ["gelu", "layer_norm", "softmax", "matmul_vector", "resize"])
def test_padding_helps_the_examples_too(name):
    source = (PROGRAMS / f"{name}.s").read_text()
    before = profile_of(source)
    for buffer, padding in re.findall(r"move (\w+) by \d+ bytes, with `(.*?)`", str(before.advice)):
        padded = re.sub(rf"(?m)^(?=\.buffer +{buffer},)", f"{padding}\n", source)
        after = profile_of(padded)
        assert after.result.cycles < 0.99 * before.result.cycles


def test_two_halves_of_one_buffer_are_told_to_part():
    body = loop("vadd.f16 ys, xs, xs[8192 + FIXED * 256], repeat=32", BUFFER)
    before, after = both_ways(".default FIXED, 0\n" + kernel(body))
    assert_cures("bank-conflict", before, after, words="src1, in xs, by 256 bytes")


BUFFER = ".buffer xs, ub, u8[65536]\n.buffer ys, ub, u8[65536], at=65536 + 256\n"
READS = BUFFER + ".in x, u8[1 << 26]\n ldarg x20, x"
CURES = {
    "stride": (
        "bank-conflict",
        loop("vabs.f16 ys, xs, repeat=16, src_bs=16 + FIXED", BUFFER),
        "src_bs=16 puts a repeat's datablocks in one bank group",
    ),
    "barrier": (
        "barrier",
        loop(
            "copy_gm_to_ub xs, x20, 16384\n.if FIXED\n set_flag mte2, v, 0\n wait_flag mte2, v, 0\n"
            ".else\n pipe_barrier all\n.endif\n vexp.f16 ys, ys, repeat=80\n"
            ".if !FIXED\n pipe_barrier all\n.endif",
            READS,
        ),
        "pipe_barrier all",
    ),
    "scalar wait": (
        "scalar-wait",
        loop(
            "copy_gm_to_ub xs, x20, 16384\n set_flag mte2, v, 0\n wait_flag mte2, v, 0\n"
            "vexp.f16 ys, ys, repeat=80\n.if !FIXED\n set_flag v, s, 0\n wait_flag v, s, 0\n.endif",
            READS,
        ),
        "dispatches nothing",
    ),
    "short bursts": (
        "short-bursts",
        loop(
            "copy_gm_to_ub xs, x20, FIXED ? 2048 : 32, bursts=FIXED ? 8 : 512, src_stride=4096",
            READS,
        ),
        "the bursts of x are 32 bytes long",
    ),
    "unaligned bursts": (
        "unaligned-bursts",
        loop(
            "copy_gm_to_ub xs, x20 + (FIXED ? 0 : 2), 512, bursts=64, src_stride=1024\n"
            "add x20, x20, 65536",
            READS,
        ),
        "multiples of 512 bytes",
    ),
    "tiny vectors": (
        "tiny-instructions",
        loop("vabs.f16 ys, xs, repeat=FIXED ? 200 : 1", BUFFER, "FIXED ? 10 : 2000"),
        "each vabs computes only 128 lanes",
    ),
    "tiny copies": (
        "tiny-instructions",
        loop("copy_gm_to_ub xs, x20, FIXED ? 25600 : 128", READS, "FIXED ? 10 : 2000"),
        "moves only 128 bytes",
    ),
    "division": (
        "scalar-bound",
        loop(
            ".if FIXED\n and t, left, 7\n.else\n rem t, left, 8\n.endif\n"
            ".if !FIXED\n div p, left, 8\n div p, left, 4\n div p, left, 2\n.endif\n"
            "vabs.f16 ys, xs[t * 32], repeat=4",
            BUFFER,
            2000,
        ),
        "rem takes 12 cycles",
    ),
    "long code": (
        "icache",
        loop("nop\n.rept FIXED ? 100 : 3000\n li t, 1 << 50\n.endr", "", "FIXED ? 120 : 4"),
        "the I-cache holds 32,768",
    ),
    "scalar loads": (
        "dcache",
        loop(
            "madd p, left, 64, x20\n ld.u8 t, p",
            BUFFER + ".const x, u16[8192], iota\n ldarg x20, x\n.if FIXED\n"
            "copy_gm_to_ub xs, x20, 16384\n pipe_barrier all\n li x20, xs\n.endif",
        ),
        "copy_gm_to_ub",
    ),
    "bypass on reuse": (
        "l2-bypass",
        loop(
            ".if FIXED\n copy_gm_to_ub xs, x20, 65536\n"
            ".else\n copy_gm_to_ub xs, x20, 65536, l2=bypass\n.endif",
            BUFFER + ".in x, u8[65536]\n.blocks CORES\n ldarg x20, x",
            50,
        ),
        "drop l2=bypass",
    ),
}


@pytest.mark.parametrize("case", CURES)
def test_a_small_kernel_is_cured(case):
    kind, body, words = CURES[case]
    source = ".default FIXED, 0\n" + kernel(body)
    program = [npu_emu.assemble(source, {"FIXED": fixed}, name="k.s") for fixed in (0, 1)]
    before, after = (p.profile(chip="910b", timing_only=kind != "dcache") for p in program)
    assert_cures(kind, before, after, words=words)


@pytest.mark.parametrize("chip", ["davinci", "910b"])
@pytest.mark.parametrize(("name", "words"), [("add", "xs and ys"), ("matmul", "cannot refill")])
def test_a_second_buffer_helps(name, words, chip):
    before, after = (
        profile_of(PROGRAMS / f"{name}.s", None, {"BUFFERS": buffers}, chip=chip, blocks=2)
        for buffers in (1, 2)
    )
    assert_helps("single-buffering", before, after, words=words, line_with="wait_flag")
    assert not any("xs" in tip["message"] and "refill" in tip["message"] for tip in after.advice)


def test_cutting_one_tile_into_several_helps():
    before, after = (
        profile_of(PROGRAMS / "add.s", {"n": 61440}, defines, blocks=1)
        for defines in ({"TILE": 61440, "BUFFERS": 1}, {"TILE": 7680, "BUFFERS": 4})
    )
    assert_cures("one-tile", before, after, words="mte2, v and mte3")


@pytest.mark.parametrize(
    ("kind", "chip", "tiles", "blocks", "better"),
    [
        ("idle-cores", "davinci", 64, 2, 32),
        ("too-many-cores", "910b", 48, 48, 24),
        ("many-blocks", "910b", 1536, 1536, 48),
    ],
)
def test_another_block_count_helps(kind, chip, tiles, blocks, better):
    tile = 16384 if kind == "idle-cores" else 1024
    before, after = (
        profile_of(PROGRAMS / "add.s", {"n": tiles * tile}, {"TILE": tile}, chip=chip, blocks=count)
        for count in (blocks, better)
    )
    assert_helps(kind, before, after)


def test_tiles_that_divide_evenly_help():
    before, after = (
        profile_of(PROGRAMS / "matmul.s", {"M": 640, "N": 2048, "K": 2048}, {"TILE_M": rows})
        for rows in (128, 160)
    )
    assert_cures("uneven-cores", before, after, words="1.6 times the mean")


def test_larger_tiles_load_less():
    before, after = (
        profile_of(PROGRAMS / "matmul.s", {"M": 2048, "N": 1536}, tiles, chip="910b")
        for tiles in ({"TILE_M": 32}, {"TILE_M": 128})
    )
    assert_helps("rereading", before, after, words="b is loaded 64 times")


@pytest.mark.parametrize(
    ("kind", "name", "defines", "cure"),
    [
        ("l2-bypass", "add", {"TILE": 16384, "SETS": 2}, {"BYPASS": 1}),
        (
            "same-address",
            "load",
            {"ROWS": 6144, "COLS": 512, "SHARED": 1, "TILE_ROWS": 128, "TILE_COLS": 64},
            {"ROTATED": 1},
        ),
        ("rereading", "load", {"PASSES": 4}, {"SLICES": 4}),
    ],
)
def test_the_steps_that_helped_on_silicon_are_suggested(kind, name, defines, cure):
    before, after = (
        profile_of(SILICON / f"{name}.s", None, given, chip="910b", blocks=48)
        for given in (defines, defines | cure)
    )
    assert_helps(kind, before, after)


def test_a_tuned_kernel_gets_no_advice():
    profile = profile_of(PROGRAMS / "matmul.s", {"M": 2048, "N": 2048, "K": 4096})
    assert profile.advice == []
    assert profile.bottleneck.startswith("The bottleneck is the cube")
    assert profile.roofline["bound"] == "cube"
    assert profile.roofline["fraction"] > 0.9


def test_a_streaming_kernel_is_bound_by_hbm():
    profile = profile_of(PROGRAMS / "add.s", {"n": 1 << 25})
    assert "HBM bandwidth" in profile.bottleneck
    assert profile.roofline["bound"] == "hbm"


def test_a_headline_that_differs_from_the_roofline_says_why():
    profile = profile_of(PROGRAMS / "matmul.s", {"M": 4096, "N": 4096, "K": 4096})
    floors, busy = profile.roofline["floors"], profile.roofline["busy"]
    assert floors["l2"] < floors["hbm"] <= busy["hbm"] < busy["l2"]
    assert profile.bottleneck.startswith("The bottleneck is L2 bandwidth")
    assert "The roofline names HBM because" in profile.bottleneck
    assert f"L2 for {floors['l2'] / profile.result.cycles:.0%}" in profile.bottleneck
