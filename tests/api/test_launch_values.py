"""Dims, scalars, blocks, requirements and limits."""

import numpy as np
import pytest

import npu_emu
from npu_emu.host import resources
from npu_emu.launch import limits, prepare

MATMUL = ".dim m, 4\n.dim k, 5\n.dim n\n.in a, f32[m, k]\n.in b, f32[k, n]\n.out c, f32[m, n]"


def launch(declarations, arguments=None, **options):
    program = npu_emu.assemble(f".kernel k\n{declarations}\n halt\n.end")
    return prepare(program._binary, arguments, **options)


def refusal(declarations, arguments=None, **options):
    with pytest.raises(npu_emu.LaunchError) as caught:
        launch(declarations, arguments, **options)
    (finding,) = caught.value.findings
    assert finding.kind == "launch"
    return finding


def zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    ("arguments", "dims"),
    [
        ({"a": zeros(2, 3), "b": zeros(3, 7)}, (2, 3, 7)),
        ({"n": 9}, (4, 5, 9)),
        ({"n": "0x10", "m": np.int8(1), "k": "007"}, (1, 7, 16)),
        ({"a": zeros(2, 3).tobytes(), "b": zeros(3, 7)}, (2, 3, 7)),
        ({"a": zeros(2, 3).tobytes(), "b": zeros(3, 7).tobytes(), "n": 7}, (2, 3, 7)),
        ({"a": zeros(4, 5).tobytes(), "b": zeros(5, 7).tobytes()}, (4, 5, 7)),
        ({"a": zeros(0, 3), "b": zeros(3, 0)}, (0, 3, 0)),
    ],
)
def test_a_dim_is_given_or_inferred_or_its_default(arguments, dims):
    m, k, n = dims
    prepared = launch(MATMUL, arguments, random=True)
    assert prepared.values == {"m": m, "k": k, "n": n}
    assert prepared.shapes == {"a": (m, k), "b": (k, n), "c": (m, n)}
    assert prepared.inputs["a"].shape == (m, k)


def test_a_raw_square_gives_its_side():
    assert launch(".dim n\n.in a, f32[n, n]", {"a": bytes(4 * 49)}).values == {"n": 7}


@pytest.mark.parametrize(
    ("arguments", "line", "words"),
    [
        ({"a": zeros(2, 3), "b": zeros(4, 7)}, 6, ["f32[3, 7]", "k = 3 from a", "f32[4, 7]"]),
        ({"a": zeros(2, 3), "m": 9, "n": 1}, 5, ["m = 9 as given", "f32[2, 3]"]),
        ({"a": zeros(6), "n": 1}, 5, ["f32[m, k]", "f32[6]"]),
        ({"a": bytes(81), "n": 1}, 5, ["80 bytes", "has 81", "m = 4 by default"]),
        ({}, 4, ["dim n has no default"]),
        ({"n": -1}, 4, ["dim n is -1"]),
        ({"n": 1.5}, 4, ["must be an integer"]),
        ({"n": "many"}, 4, ["'many'"]),
        ({"n": 10**5000}, 4, ["dim n is huge"]),
        ({"n": 1 << 40}, 6, ["at most 64 GiB"]),
        ({"c": zeros(4, 4)}, 7, ["c is declared .out"]),
        ({"q": 1}, 0, ["no input, dim or scalar q"]),
    ],
)
def test_what_does_not_fit_is_named_at_its_line(arguments, line, words):
    finding = refusal(MATMUL, arguments, random=True)
    assert finding.line == line
    assert [word for word in words if word not in finding.message] == []


def test_all_missing_inputs_are_named():
    assert "inputs a, b" in refusal(MATMUL, {"n": 1}).message


@pytest.mark.parametrize(
    ("element", "value", "slot"),
    [
        ("f16", 1.5, 0x3E00),
        ("bf16", "-2", 0xC000),
        ("f32", np.float32(1), 0x3F800000),
        ("f32", "inf", 0x7F800000),
        ("s8", -3, -3),
        ("u32", "0xffffffff", 0xFFFFFFFF),
        ("u64", 2**64 - 1, -1),
    ],
)
def test_a_scalar_reaches_the_kernel_as_its_bits(element, value, slot):
    assert launch(f".scalar s, {element}\n ldarg x5, s", {"s": value}).arguments == (slot,)


@pytest.mark.parametrize(
    ("element", "value", "words"),
    [
        ("s8", 128, "-128..127"),
        ("u8", -1, "0..255"),
        ("s32", 0.5, "must be an integer"),
        ("f16", 1e6, "does not fit f16"),
        ("f32", 10**400, "scalar s"),
        ("f32", "x", "must be a number"),
        ("f32", zeros(2), "must be a number"),
    ],
)
def test_a_scalar_is_never_truncated(element, value, words):
    assert words in refusal(f".scalar s, {element}", {"s": value}).message


def test_a_scalar_without_a_default_must_be_given():
    assert launch(".scalar s, s32, 3").values == {"s": 3}
    assert refusal(".scalar s, s32", random=True).line == 2


def test_a_failed_requirement_shows_the_values():
    finding = refusal('.dim n, 10\n.require n % 16 == 0, "n must be a multiple of 16"')
    assert (finding.line, finding.message) == (3, "n must be a multiple of 16 (n = 10)")


def test_a_launch_expression_that_has_no_value_is_named():
    assert refusal(".dim n, 0\n ldarg x5, 8 / n").message == "division by zero (n = 0)"
    assert "axis 0 of z is -1" in refusal(".dim n, 0\n.out z, u8[n - 1]").message


def test_blocks_come_from_the_user_or_the_kernel():
    text = ".dim n, 100\n.blocks min(CORES, n)\n.workspace w, u8[BLOCKS]\n ldarg x5, BLOCKS * 2"
    assert launch(text).blocks == 32
    assert launch(text, chip="910b").blocks == 48
    many = launch(text, blocks=70)
    assert (many.blocks, many.concurrent_blocks, many.shapes["w"], many.arguments) == (
        70,
        32,
        (70,),
        (140,),
    )
    assert refusal(text, {"n": 0}).line == 3


def test_the_default_cycle_limit_is_shared_among_the_cores():
    assert launch("").options.max_cycles == 4_000_000_000
    assert launch("", blocks=1000).options.max_cycles == 4_000_000_000 // 32


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"blocks": 0}, "blocks is 0"),
        ({"blocks": limits.MAX_BLOCKS + 1}, "1..1048576"),
        ({"max_cycles": 0}, "max_cycles is 0"),
        ({"max_cycles": 1 << 64}, "max_cycles"),
        ({"threads": 0}, "threads is 0"),
        ({"shuffle": -1}, "shuffle is -1"),
        ({"seed": -1, "random": True}, "seed is -1"),
        ({"allow": ["deadlock"]}, "it is a fault"),
        ({"allow": ["races"]}, "no such check"),
        ({"chip": "910c"}, "910b"),
        ({"chip": 910}, "chip"),
        ({"kernel": "other"}, "no kernel other"),
    ],
)
def test_a_bad_option_is_named(options, words):
    assert words in refusal("", **options).message


def test_one_of_several_kernels_must_be_picked():
    program = npu_emu.assemble(".kernel a\n halt\n.end\n.kernel b\n halt\n.end")
    assert program.run(kernel="b").kernel == "b"
    with pytest.raises(npu_emu.LaunchError, match="2 kernels: a, b"):
        program.run()


def test_tensors_beyond_the_hosts_memory_are_refused_before_any_is_touched(monkeypatch):
    monkeypatch.setattr(resources, "host_memory", lambda: 1 << 20)
    program = npu_emu.assemble(".kernel k\n.out z, u8[1 << 21]\n halt\n.end")
    with pytest.raises(npu_emu.LaunchError, match=r"2 MiB are needed .* has 1 MiB"):
        program.run()


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "s8", "u8", "s32", "u64"])
def test_random_inputs_are_tame_and_depend_only_on_seed_and_name(element):
    text = f".in a, {element}[999]\n.in b, {element}[999]"
    first = launch(text, random=True).inputs
    values = first["a"].astype(np.float64)
    assert np.abs(values).max() <= (1 if "f" in element else 15)
    assert len(np.unique(values)) >= 16
    assert not np.array_equal(first["a"], first["b"])
    assert np.array_equal(launch(text, {"a": first["b"]}, random=True).inputs["b"], first["b"])
    assert not np.array_equal(launch(text, random=True, seed=1).inputs["b"], first["b"])
