"""One-source operations on every 16-bit input, and on a dense sample of wider ones."""

from functools import cache

import numpy as np
import pytest
from mte.model import pack_s4, unpack_s4
from vector_cases import ROWS, random_values, roundings, seeded, variants
from vector_model import Case, compute
from vector_numbers import DTYPES, bits

from npu_emu.isa.elements import ALL_TYPES
from support import run_source

COUNT = 65536
TILE = 8192


def apply(case, values):
    """Runs a one-source instruction over a multiple of TILE values."""
    dst, src = (ALL_TYPES[case.types[side]].bytes_of(TILE) for side in (0, -1))
    values = pack_s4(values) if case.types[-1] == "s4" else values
    options = "".join(f", {name}={value}" for name, value in case.operands.items())
    source = f"""
        .kernel apply
        .dim tiles
        .in x, u8[tiles, {src}]
        .out y, u8[tiles, {dst}]
        .buffer xs, ub, u8[{src}]
        .buffer ys, ub, u8[{dst}]
            ldarg x3, x
            ldarg x4, y
            ldarg x5, tiles
        tile:
            copy_gm_to_ub xs, x3, {src}
            pipe_barrier all
            {".".join((case.name, *case.types))} ys, xs, count={TILE}{options}
            pipe_barrier all
            copy_ub_to_gm x4, ys, {dst}
            add x3, x3, {src}
            add x4, x4, {dst}
            sub x5, x5, 1
            bnez x5, tile
            halt
        .end
    """
    result = run_source(source, {"x": values.view(np.uint8).reshape(-1, src)})
    assert not result.findings
    results = result.outputs["y"].ravel()
    return unpack_s4(results) if case.types[0] == "s4" else results.view(case.dst_type)


@cache
def inputs(type_name):
    dtype = DTYPES[type_name]
    if type_name == "s4":
        return unpack_s4(np.arange(TILE).astype(np.uint8))
    if dtype.itemsize <= 2:
        return np.arange(COUNT).astype(f"u{dtype.itemsize}").view(dtype)
    rng = seeded("inputs", type_name)
    with np.errstate(all="ignore"):
        mixed = np.concatenate([random_values(rng, type_name, 512) for _ in range(TILE // 512)])
    if type_name == "s64":
        return mixed.view(dtype)
    # Every high half, with low halves on and beside the ties of narrower types.
    low = rng.choice([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], COUNT)
    return np.concatenate([(np.arange(COUNT) << 16 | low).astype(np.uint32), mixed]).view(dtype)


def assert_exact(case):
    values = inputs(case.types[-1])
    wrong = bits(apply(case, values)) != bits(compute(case, values, None, None))
    assert not wrong.any(), (case, [hex(value) for value in bits(values)[wrong][:8]])


ONE_SOURCE = [
    name
    for name, row in ROWS.items()
    if row.handler in ("elementwise", "logic", "move", "convert")
    and [o.name for o in row.required] == ["dst", "src"]
]


@pytest.mark.parametrize("name", ONE_SOURCE)
def test_one_source_operations(name, simd):
    for types in variants(name):
        if name == "vconv":
            for mode in roundings(types):
                assert_exact(Case(name, types, {"round": mode}))
        elif (name, *types) not in (("vexp", "f32"), ("vln", "f32")):
            assert_exact(Case(name, types, {}))


def ulp_errors(name, values):
    """How far the f32 results are from the float64 ones, in units of the last place."""
    actual = apply(Case(name, ("f32",), {}), values)
    with np.errstate(all="ignore"):
        exact = {"vexp": np.exp, "vln": np.log}[name](values.astype(np.float64))
        nearest = exact.astype(np.float32)
        special = ~np.isfinite(nearest)
        assert np.array_equal(actual[special], nearest[special], equal_nan=True)
        ulp = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 24, -149))
        return np.abs(actual - exact)[~special] / ulp[~special]


@pytest.mark.parametrize(("name", "low", "high"), [("vexp", -105, 90), ("vln", 0.5, 2)])
def test_f32_exp_and_ln_are_within_one_ulp(name, low, high, simd):
    hardest = seeded(name).uniform(low, high, 4 * COUNT).astype(np.float32)
    assert ulp_errors(name, np.concatenate([inputs("f32"), hardest])).max() < 1
