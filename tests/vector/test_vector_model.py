"""Every vector instruction agrees with the NumPy model, on every SIMD path."""

import numpy as np
import pytest
import vector_model
from vector_cases import ARENA, ROWS, SPARE, each_row, random_cases, run_cases, spell, variants

from npu_emu.engine.machine import available_simd


def test_every_vector_row_has_a_model():
    assert set(vector_model.MODELS) == set(ROWS)


def differing_bytes(case, actual, expected):
    if case.name in ("vexp", "vln") and case.types == ("f32",):
        written = np.zeros(len(actual), bool)
        for repeat in vector_model.repeats(case):
            written[repeat.at["dst"]] = True
        apart = np.abs(actual.view(np.int32).astype(int) - expected.view(np.int32))
        return 4 * np.flatnonzero(apart > written[::4])
    return np.flatnonzero(actual != expected)


def run_on_every_path(cases, monkeypatch, after=()):
    bodies = [[*spell(case), *after] for case, _ in cases]
    arenas = []
    for path in available_simd():
        monkeypatch.setenv("NPU_EMU_SIMD", path)
        arenas.append(run_cases(cases, bodies, check=False)[0])
        for (case, _), first, last in zip(cases, arenas[0], arenas[-1], strict=True):
            assert np.array_equal(first, last), (path, case)
    return arenas[0]


def assert_matches_model(cases, arenas):
    for (case, memory), actual in zip(cases, arenas, strict=True):
        wrong = differing_bytes(case, actual, vector_model.execute(case, memory))
        assert not len(wrong), (case, wrong[:8])


@each_row
def test_random_operands(name, monkeypatch):
    cases = random_cases("values", name, 8 * max(len(variants(name)), 4))
    assert_matches_model(cases, run_on_every_path(cases, monkeypatch))


def is_determined(case):
    """Whether the model fixes every bit, even when a repeat reads what another wrote."""
    if case.name in ("vexp", "vln"):
        return case.types == ("f16",)
    if case.name == "vcompress" and "bits" in case.operands:
        return False
    if "offsets" not in case.operands:
        return True
    found = vector_model.repeats(case)
    written = {byte for repeat in found for byte in repeat.at["dst"].flat}
    return not any(written.intersection(repeat.at["offsets"].flat) for repeat in found[1:])


@each_row
def test_overlapping_operands_are_read_before_each_repeat_writes(name, monkeypatch):
    cases = random_cases("crowded", name, 12, crowded=True)
    arenas = run_on_every_path(cases, monkeypatch)
    fixed = [index for index, (case, _) in enumerate(cases) if is_determined(case)]
    assert_matches_model([cases[index] for index in fixed], arenas[fixed])


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row.results])
def test_result_registers(name, monkeypatch):
    cases, results = random_cases("registers", name, 48), ROWS[name].results
    saves = ["pipe_barrier all"]
    for index, register in enumerate(results):
        saves += [f"getspr x6, {register}", f"st.u64 x6, arena + {ARENA - SPARE + 8 * index}"]
    compared = 0
    for (case, memory), arena in zip(
        cases, run_on_every_path(cases, monkeypatch, saves), strict=True
    ):
        found = dict(zip(results, arena[-SPARE:].view(np.uint64), strict=False))
        expected = vector_model.registers(case, memory)
        assert {register: found[register] for register in expected} == expected, case
        compared += bool(expected)
    assert compared >= 8
