import numpy as np
import pytest

from npu_emu.isa.elements import F16, F32, S8
from npu_emu.isa.layouts import element_index, element_offset, padded_size
from npu_emu.isa.machine import Memory

ROWS, COLUMNS = 37, 50


def up(value, step):
    return -(-value // step)


def by_formula(layout, c0, i, j):
    """The offsets as the hardware defines them."""
    return {
        "nd": i * COLUMNS + j,
        "zz": (i // 16 * up(COLUMNS, c0) + j // c0) * 16 * c0 + i % 16 * c0 + j % c0,
        "zn": (i // c0 * up(COLUMNS, 16) + j // 16) * 16 * c0 + j % 16 * c0 + i % c0,
        "nz": (j // c0 * up(ROWS, 16) * 16 + i) * c0 + j % c0,
    }[layout]


@pytest.mark.parametrize("element", [F16, F32, S8], ids=str)
@pytest.mark.parametrize("layout", ["nd", "zz", "zn", "nz"])
def test_offsets_and_their_inverse(layout, element):
    shape = (3, ROWS, COLUMNS)
    slot, i, j = index = np.indices(shape)
    matrix = padded_size(layout, element, shape[1:]) // element.size
    offsets = element_offset(layout, element, shape, index)
    assert np.array_equal(offsets, slot * matrix + by_formula(layout, element.per_datablock, i, j))
    assert np.array_equal(element_index(layout, element, shape, offsets), index)


def test_nz_in_l0c_is_always_16_wide():
    shape = (ROWS, COLUMNS)
    assert element_offset("nz", F32, shape, (5, 17), Memory.L0C) == by_formula("nz", 16, 5, 17)
    assert padded_size("nz", F32, shape, Memory.L0C) == 48 * 64 * 4
    assert padded_size("nz", F32, shape, Memory.L1) == 48 * 56 * 4


def test_padding_has_an_index_past_the_shape():
    assert element_index("zz", F16, (3, 3), 5 * 16 + 7) == (5, 7)
