"""Every shipped kernel against its reference, on each chip that it claims."""

from functools import cache

import numpy as np
import pytest

import npu_emu
from npu_emu.programs import EXAMPLES
from support import PROGRAMS, cli

ON_CHIPS = [(name, chip) for name, example in EXAMPLES.items() for chip in example.chips]


@cache
def program(name, **defines):
    return npu_emu.load(EXAMPLES[name].path, defines)


def check(name, arguments, defines=None, **options):
    example = EXAMPLES[name]
    result = program(name, **defines or {}).run(arguments, **options)
    assert result.findings == []
    expected = example.reference(**arguments)
    assert result.outputs.keys() == expected.keys()
    for key, tensor in expected.items():
        np.testing.assert_allclose(
            result.outputs[key], tensor, example.rtol, example.atol, equal_nan=False, strict=True
        )
    return result


def shape(sample):
    return "x".join(map(str, sample.values()))


def largest(name):
    return EXAMPLES[name].arguments(EXAMPLES[name].samples[-1])


def test_the_table_lists_every_kernel():
    assert sorted(EXAMPLES) == sorted(path.stem for path in PROGRAMS.glob("*.s"))


@pytest.mark.parametrize(
    ("name", "chip", "sample"),
    [
        pytest.param(name, chip, sample, id=f"{name}-{chip}-{shape(sample)}")
        for name, chip in ON_CHIPS
        for sample in EXAMPLES[name].samples
    ],
)
def test_matches_reference(name, chip, sample):
    check(name, EXAMPLES[name].arguments(sample), chip=chip)


@pytest.mark.parametrize(("name", "chip"), ON_CHIPS)
def test_one_block_can_do_all_the_work_and_timing_only_agrees(name, chip):
    arguments = largest(name)
    full = check(name, arguments, chip=chip, blocks=1)
    timed = program(name).run(arguments, chip=chip, blocks=1, timing_only=True)
    assert timed.cycles == full.cycles


@pytest.mark.parametrize(("name", "chip"), ON_CHIPS)
def test_blocks_without_work_do_no_harm(name, chip):
    check(name, EXAMPLES[name].arguments(EXAMPLES[name].samples[1]), chip=chip, blocks=50)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_copied_example_runs_on_random_inputs(name, tmp_path):
    suggested = cli("examples", name, cwd=tmp_path).stdout.partition("Try: npu-emu")[2].split()
    assert suggested[:3] == ["run", f"{name}.s", "--random"]
    assert cli(*suggested, cwd=tmp_path).returncode == 0
    result = program(name).run(random=True, chip=EXAMPLES[name].chips[0])
    assert result.findings == []
    assert all(np.isfinite(tensor).all() for tensor in result.outputs.values())


@pytest.mark.parametrize(
    ("name", "defines"),
    [
        ("add", {"BUFFERS": 1}),
        ("add", {"BUFFERS": 3, "TILE": 2064}),
        ("gelu", {"TILE": 1000}),
        ("matmul", {"BUFFERS": 1}),
        ("matmul", {"TILE_M": 48, "TILE_N": 32, "TILE_K": 80, "BUFFERS": 4}),
        ("matmul_f32", {"TILE_M": 64, "TILE_N": 48, "TILE_K": 16}),
        ("matmul_s8", {"TILE_M": 16, "TILE_N": 96, "TILE_K": 32}),
        ("matmul_bias_relu", {"FUSED": 0}),
        ("softmax", {"TILE": 1008}),
        ("transpose", {"TILE": 32}),
    ],
)
def test_other_tilings(name, defines):
    for chip in EXAMPLES[name].chips:
        check(name, largest(name), defines, chip=chip, blocks=2)


@pytest.mark.parametrize("sample", [{"M": 3, "N": 66000, "K": 17}, {"M": 17, "N": 3, "K": 66000}])
def test_rows_too_long_for_a_stride_field(sample):
    check("matmul_s8", EXAMPLES["matmul_s8"].arguments(sample))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_empty_input_works_or_is_refused_at_launch(name):
    example = EXAMPLES[name]
    for dim in {
        dim.partition("/")[0] for shape in example.inputs.values() for dim in shape.split()[1:]
    }:
        try:
            check(name, example.arguments({**example.samples[1], dim: 0}), chip=example.chips[0])
        except npu_emu.LaunchError as error:
            assert "must not be empty" in str(error)


def test_conv2d_of_a_megapixel_image():
    sample = {"B": 1, "H": 1024, "W": 1024, "C": 1, "F": 2, "KH": 3, "KW": 3}
    check("conv2d", EXAMPLES["conv2d"].arguments(sample))


def test_softmax_of_scores_that_would_overflow():
    x = np.array([[1000, 999, -np.inf], [-1000, -1001, -1002]], np.float32)
    check("softmax", {"x": x})


def test_layer_norm_of_rows_far_from_zero():
    arguments = EXAMPLES["layer_norm"].arguments({"R": 3, "C": 64})
    arguments["x"] = np.round(arguments["x"] * 8) + 10000
    check("layer_norm", arguments)


def test_top_k_keeps_the_order_of_equal_values():
    x = np.random.default_rng(0).integers(0, 3, (2, 2100)).astype(np.float32)
    x[1, 5:] = -np.inf
    check("top_k", {"x": x, "k": 2040})


def test_attention_when_later_keys_score_far_higher():
    arguments = EXAMPLES["flash_attention"].arguments({"HEADS": 1, "M": 20, "N": 390, "D": 32})
    arguments["k"] *= np.linspace(1, 60, 390, dtype=np.float16)[:, None]
    check("flash_attention", arguments)


@pytest.mark.parametrize(
    ("name", "dims", "message"),
    [
        ("softmax", {"C": 30000}, "a row must fit"),
        ("layer_norm", {"C": 8193}, "a row must fit"),
        ("top_k", {"C": 5, "k": 6}, "k must not exceed"),
        ("flash_attention", {"D": 129}, "D must be at most 128"),
        ("conv2d", {"stride": 0}, "stride must be in"),
        ("conv2d", {"H": 2, "pad_h": 0}, "must fit in the padded image"),
    ],
)
def test_limits_are_stated_at_launch(name, dims, message):
    with pytest.raises(npu_emu.LaunchError, match=message):
        program(name).run(dims, timing_only=True)
