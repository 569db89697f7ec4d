"""Wraps a few lines in a kernel with the usual tensors, buffers and registers."""

from support import assert_findings_as_marked, run_source

HEAD = """\
.macro handoff src, dst, id=0
 set_flag src, dst, id
 wait_flag src, dst, id
.endm
.kernel snippet
.in x, f32[256]
.inout y, f32[256]
.workspace w, f32[256]
.buffer xs, ub, f32[256]
.buffer ys, ub, f32[256]
.buffer zs, ub, f32[256]
.reg px, py, pw, a, b, c
 ldarg px, x
 ldarg py, y
 ldarg pw, w
"""


def kernel(body):
    return f"{HEAD}{body}\n halt\n.end\n"


def run(body, arguments=None, **options):
    return run_source(kernel(body), arguments, random=True, **options)


def check(body, **options):
    """Runs the lines, and holds the findings to their `; finding:` comments."""
    result = run(body, **options)
    assert_findings_as_marked(kernel(body), result.findings)
    return result
