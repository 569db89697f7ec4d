import numpy as np
import pytest

import npu_emu
from npu_emu.programs import EXAMPLES
from support import run_source

# The vector unit is kept busy for longer than the load takes, so the missing flag does no harm.
LATENT = """\
.kernel latent
.in     x, f32[64]
.out    z, f32[64]
.buffer xs, ub, f32[64]
.buffer busy, ub, f32[64 * 255]
.reg    p
        ldarg   p, x
        copy_gm_to_ub xs, p, 256
.rept 3
        vdup.f32 busy, 0, repeat=255
.endr
        vadds.f32 xs, xs, 1
        set_flag  v, mte3, 0
        wait_flag v, mte3, 0
        ldarg   p, z
        copy_ub_to_gm p, xs, 256
        halt
.end
"""


def test_a_latent_race_gives_wrong_bytes_under_some_seed():
    x = np.arange(64, dtype=np.float32)

    def is_right(seed):
        result = run_source(LATENT, {"x": x}, shuffle=seed)
        assert "race" in {finding.kind for finding in result.findings}
        return np.array_equal(result.outputs["z"], x + 1)

    assert is_right(None)
    assert not all(is_right(seed) for seed in range(20))


@pytest.mark.parametrize("name", ["add", "matmul", "matmul_gelu", "softmax", "top_k"])
def test_a_clean_kernel_gives_the_same_bytes_under_every_seed(name):
    example = EXAMPLES[name]
    program, arguments = npu_emu.load(example.path), example.arguments(example.samples[-1])
    plain, *shuffled = (
        program.run(arguments, chip=example.chips[-1], shuffle=seed) for seed in (None, 1, 2, 3)
    )
    assert len({result.cycles for result in (plain, *shuffled)}) > 1
    for result in shuffled:
        assert result.findings == []
        for tensor, values in plain.outputs.items():
            assert result.outputs[tensor].tobytes() == values.tobytes()
