import pytest


@pytest.fixture(params=["portable", "avx2", "avx512"])
def simd(request, monkeypatch):
    """Runs a test once on each SIMD path that this host has."""
    from npu_emu.engine.machine import available_simd

    if request.param not in available_simd():
        pytest.skip(f"this host has no {request.param}")
    monkeypatch.setenv("NPU_EMU_SIMD", request.param)
    return request.param
