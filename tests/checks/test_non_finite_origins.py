"""On random chains of f32 instructions, non-finite agrees with what the outputs show."""

import random

import numpy as np
import pytest

from support import run_source

HEAD = """\
.kernel k
.sync   auto
.in     x, f32[3, 64]
.out    z, f32[3, 64]
.const  backwards, u32[64], 4 * (63 - iota)
.buffer v, ub, f32[3, 64]
.buffer t, ub, f32[64]
.buffer offsets, ub, u32[64]
.buffer bits, ub, u8[32]
.reg    r
 copy_gm_to_ub v, x, 768
 copy_gm_to_ub offsets, backwards, 256
"""
STEPS = [
    *(f"{name}.f32 {{a}}, {{b}}, {{c}}, {{mask}}" for name in ("vadd", "vsub", "vmul", "vdiv")),
    *(f"{name}.f32 {{a}}, {{b}}, {{c}}, {{mask}}" for name in ("vmax", "vmla", "vmadd")),
    *(f"{name}.f32 {{a}}, {{b}}, {{mask}}" for name in ("vexp", "vln", "vrec", "vrelu", "vcopy")),
    "vmuls.f32 {a}, {b}, 1e30, {mask}",
    "vdup.f32 {a}, 0.0, {mask}",
    "vcgadd.f32 {a}, {b}",
    "vcmps.f32 bits, {a}, 0.5, lt\n vsel.f32 {a}, bits, {b}, {c}",
    "vgather.f32 t, {b}, offsets\n vcopy.f32 {a}, t",
    "vconv.f16.f32 t, {b}\n vconv.f32.f16 {a}, t",
    "vcsum.f32 {b}\n getspr r, sum\n vadds.f32 {a}, {c}, r",
    "ld.f32 r, {b}\n fmul.f32 r, r, r\n st.f32 r, {a}",
]


def run(steps, x):
    source = (
        HEAD + "".join(f" {step}\n" for step in steps) + " copy_ub_to_gm z, v, 768\n halt\n.end"
    )
    return run_source(source, {"x": x})


@pytest.mark.parametrize("seed", range(30))
def test_finite_inputs_give_a_finding_exactly_if_an_output_is_not_finite(seed):
    rng = random.Random(seed)
    x = np.random.default_rng(seed).uniform(0, 3, (3, 64)).astype(np.float32)
    steps = [
        rng.choice(STEPS).format(
            **{name: f"v[{rng.randrange(3)}]" for name in "abc"},
            mask=rng.choice(["mask=64", "count=9", f"mask_lo={rng.getrandbits(63)}"]),
        )
        for _ in range(10)
    ]
    result = run(steps, x)
    assert {finding.kind for finding in result.findings} <= {"non-finite"}
    assert bool(result.findings) == (not np.isfinite(result.outputs["z"]).all())
    # The step that is blamed leaves something that is not finite.
    step_of = [number for number, step in enumerate(steps) for _ in step.split("\n")]
    for finding in result.findings:
        blamed = step_of[finding.line - HEAD.count("\n") - 1]
        assert not np.isfinite(run(steps[: blamed + 1], x).outputs["z"]).all()
