"""Runs a few lines of source on three small UB buffers."""

import numpy as np

from support import run_source

BYTES = 2048


def run(body, a=(), b=(), d=(), **options):
    """Runs `body` on UB buffers a, b and d, which start with these arrays and then zeros.

    Nothing ever writes the buffer `junk`.
    """
    data = np.zeros((3, BYTES), np.uint8)
    for row, values in zip(data, (a, b, d), strict=True):
        raw = np.asarray(values).tobytes()
        row[: len(raw)] = np.frombuffer(raw, np.uint8)
    buffers = "\n".join(f".buffer {name}, ub, u8[{BYTES}]" for name in ("a", "b", "d", "junk"))
    loads = "\n".join(f"copy_gm_to_ub {n}, x3 + {i * BYTES}, {BYTES}" for i, n in enumerate("abd"))
    source = f"""
        .kernel example
        .in data, u8[3, {BYTES}]
        .out result, u8[{BYTES}]
        {buffers}
            ldarg x3, data
            ldarg x4, result
            {loads}
            pipe_barrier all
            {body}
            pipe_barrier all
            copy_ub_to_gm x4, d, {BYTES}
            halt
        .end
    """
    return run_source(source, {"data": data}, **options)


def results(body, dtype, **buffers):
    result = run(body, **buffers)
    assert not result.findings
    return result.outputs["result"].view(dtype)


def kinds(body, **buffers):
    return [finding.kind for finding in run(body, **buffers).findings]
