"""`.sync auto` knows what each instruction touches, and orders the state that has no address."""

import sys

import numpy as np
import pytest
from mte import model as mte_model
from mte.cases import Dice, random_step
from mte.rig import blank_memories

from npu_emu.analysis.sync.extents import lead_of, spans_of
from npu_emu.isa.elements import ALL_TYPES
from npu_emu.isa.encoding import Encoded, Value
from npu_emu.isa.instruction import Kind
from npu_emu.isa.table import BY_NAME, UNITS
from support import ROOT, run_source

sys.path.append(str(ROOT / "tests/vector"))

import vector_cases
import vector_model


def bytes_allowed(name, types, operands):
    """For each address operand, a test of whether some bytes lie within its span."""
    row = BY_NAME[name]
    numbers = {
        key: words.words.index(value) if (words := row.operand(key).keywords) else int(value)
        for key, value in operands.items()
    }
    suffixes = tuple(ALL_TYPES[each] for each in types)
    encoded = Encoded(row, suffixes, {key: Value(value) for key, value in numbers.items()})
    sizes = {
        k: v for k, v in numbers.items() if row.operand(k).kind in (Kind.INTEGER, Kind.KEYWORD)
    }
    allowed = {}
    for key, span in spans_of(encoded, sizes).items():
        first = numbers[key] + lead_of(encoded, key, sizes)
        if span is None:
            assert row.indirect, f"{key} of {name} has no known extent"
            allowed[key] = np.arange(first, 1 << 16)
            continue
        places = first + np.arange(span.length)
        for count, stride in span.axes:
            places = np.add.outer(stride * np.arange(count), places)
        allowed[key] = places.ravel()
    return allowed


@pytest.mark.parametrize("name", vector_cases.ROWS)
def test_the_extents_of_a_vector_instruction_cover_its_bytes(name):
    for case, memory in vector_cases.random_cases("extents", name, 12):
        allowed = bytes_allowed(*case)
        for repeat in vector_model.repeats(case, memory):
            for key in repeat.at.keys() & allowed.keys():
                assert np.isin(repeat.at[key], allowed[key]).all(), (case, key)


@pytest.mark.parametrize("row", (*UNITS["mte"], *UNITS["cube"]), ids=lambda row: row.name)
def test_the_extents_of_a_copy_or_an_mmad_cover_its_bytes(row):
    dice, places = Dice("extents", row.name), mte_model.MODELS[row.name][1]
    for variant in row.variants * 3:
        case, memories = random_step(dice, row.name, tuple(map(str, variant))), blank_memories()
        mte_model.execute(memories, case)
        allowed = bytes_allowed(*case)
        for name, memory in memories.items():
            touched = np.flatnonzero(memory.was_read | memory.was_written | memory.was_padded)
            own = [allowed[key] for key in allowed if places[key] == name]
            assert np.isin(touched, np.concatenate([[], *own])).all(), (case, name)


FRAME = """
.kernel k
.sync auto
.in x, f16[4096]
.out y, u8[2, 256]
.workspace w, f16[1024]
.const rows, u64[16], 480 - 32 * iota
.const scale_words, u64[32], 0x4000_3F80_0000
.buffer xs, ub, f16[512]
.buffer ys, ub, f16[512]
.buffer zs, ub, f16[512]
.buffer tile, l1, f16[1024]
.buffer a0, l0a, f16[32, 32]
.buffer b0, l0b, f16[32, 32]
.buffer c0, l0c, f32[32, 32]
.buffer words, fb, u64[32]
.reg r
.for i, 0, 2
{}
.endfor
halt
.end
"""
LOAD, STORE = "copy_gm_to_ub xs, x[i * 512], 1024", "copy_ub_to_gm y[i], zs, 256"
SPREAD = "vdup.u16 zs, r"
FEED = ["load2d_gm_a.f16 a0, x[i * 512]", "load2d_gm_b.f16 b0, x[1024]"]
PRODUCT, DRAIN = "mmad.f16 c0, a0, b0, 16, 16, 16", "copy_l0c_to_gm.f16.f32 y[i], c0, 8, 16"
BODIES = {
    "kept": [LOAD, "vcmps.f16 ys, xs, 0.0, gt", "vcompress.f16 xs, xs, bits=ys", "getspr r, kept",
             SPREAD, STORE],
    "pattern": [LOAD, "vcompress.f16 zs, xs, pattern=odd, repeat=2", STORE],
    "sum": [LOAD, "vcsum.f16 xs, repeat=4", "getspr r, sum", SPREAD, STORE],
    "extreme": [LOAD, "vcmin.f16 ys, xs, repeat=4", "getspr r, extreme_index", SPREAD, STORE],
    "merged": [LOAD, "vsort32.f16 ys, xs, xs, repeat=2",
               "vmrgsort.f16 zs, ys, 32, ys + 256, 32, stop=1", "getspr r, merged1", SPREAD, STORE],
    "s4": [LOAD, "vconv.s4.f16 ys, xs", "vconv.f16.s4 zs, ys", STORE],
    "vdeq": [LOAD, "copy_gm_to_ub ys, scale_words, 128", "vdeq.s8.s16 zs, xs, scales=ys",
             "vdeq.s8.s16 zs, xs, scale=0.01, half=1", STORE],
    "lists": [LOAD, "copy_gm_to_ub ys, rows, 128", "vtranspose_rows.f16 zs, xs, dst_list=ys",
              STORE],
    "compare mask": [LOAD, "vdup.u16 ys, 0", "vcmp_masked.f16 ys, xs, xs + 256, lt, mask=99",
                     "vsels.f16 zs, ys, xs, 0.0, reuse=1", STORE],
    "loads from GM": [*FEED, PRODUCT, DRAIN],
    "fills": ["fill_l0a.f16 a0, 1.0, 512", FEED[1], PRODUCT, DRAIN, "fill_l0b.f16 b0, 2.0, 512"],
    "scales": ["copy_gm_to_l1 tile, scale_words, 256", "copy_l1_to_fb words, tile, 128", *FEED,
               PRODUCT, "copy_l0c_to_gm.s8.f32 y[i], c0, 16, 16, scales=words"],
    "backwards": [LOAD, "copy_ub_to_gm w[256], xs, 512", "vmuls.f16 zs, xs, 2.0, repeat=2",
                  "copy_ub_to_gm w, zs, 512",
                  "load2d_gm_l1.f16 tile, w[256], repeat=2, src_stride=-1",
                  "copy_l1_to_gm y[i], tile + 512, 256"],
    "batches": ["copy_nd_to_nz.f16 tile, x[i * 512], 16, 16, batch=2",
                "load2d_a.f16 a0, tile, repeat=2", FEED[1], "mmad.f16 c0, a0, b0, 16, 16, 16",
                "mmad.f16 c0 + 1024, a0 + 512, b0, 16, 16, 16",
                "copy_l0c_to_gm.f16.f32 y[i], c0, 4, 16, batch=2"],
}  # fmt: skip


@pytest.mark.parametrize("name", BODIES)
def test_the_result_is_that_of_running_in_sequence(name, tmp_path):
    chip = tmp_path / "unordered.toml"
    chip.write_text('extends = "davinci"\nin_order_pipes = false\n')
    options = {"chip": chip, "random": True}
    body = "\n".join(BODIES[name])
    assert run_source(FRAME.format(body).replace(".sync auto", ""), **options).findings
    in_sequence = FRAME.format("".join(f"{line}\npipe_barrier all\n" for line in BODIES[name]))
    expected = run_source(in_sequence.replace(".sync auto", ""), **options)
    for seed in (None, 1, 2):
        result = run_source(FRAME.format(body), shuffle=seed, **options)
        assert result.findings == []
        assert np.array_equal(result.outputs["y"], expected.outputs["y"])
