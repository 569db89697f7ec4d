"""Host time of single operations, as ratios to a plain relative: python -m benchmarks.operations

Each runs in a loop on one core, with timing and all checks on. Both of a pair handle the same
number of elements, so 1 means that the operation is emulated as quickly as its relative.
"""

import npu_emu

from .measure import Work, medians, print_table

PASSES = 2000
KERNEL = """
.kernel loop
.in     x, f16[32768]
.workspace w, u8[1 << 17]
.const  table, u64[128], 1 << 46 | 0x3C000000
.buffer xs, ub, f16[16384]
.buffer ys, ub, f16[32768]
.buffer ws, ub, u64[256]
.buffer tile, l1, f16[32768]
.buffer staged, l1, u64[128]
.buffer words, fb, u64[128]
.buffer a0, l0a, f16[32768]
.buffer b0, l0b, f16[32768]
.buffer c0, l0c, s32[128, 128]
        copy_gm_to_ub xs, x, sizeof(xs)
        copy_gm_to_ub ws, x, sizeof(ws)
        copy_gm_to_l1 tile, x, sizeof(tile)
        copy_gm_to_l1 staged, table, sizeof(table)
        load2d_gm_a.f16 a0, x, repeat=128
        load2d_gm_b.f16 b0, x, repeat=128
        pipe_barrier all
        copy_l1_to_fb words, staged, sizeof(words)
        mmad.s8 c0, a0, b0, 128, 32, 128
        pipe_barrier all
.for i, 0, {passes}
        {line}
.endfor
        halt
.end
"""
PRODUCT, STORE = "c0, a0, b0, 128, 128, 128", "w, c0, 128, 128"
PAIRS = {
    "vcompress.f16 ys, xs, pattern=odd, repeat=128": "vcopy.f16 ys, xs, repeat=128",
    "vcompress.f16 ys, xs, bits=ws, repeat=128": "vsels.f16 ys, ws, xs, 0.0, repeat=128",
    "vconv.f16.s4 ys, xs, repeat=128": "vconv.f16.s8 ys, xs, repeat=128",
    "vconv.s4.f16 ys, xs, repeat=128": "vconv.s8.f16 ys, xs, repeat=128",
    "vconv.f16.s32 ys, xs, scale=0.5, repeat=128": "vconv.f32.s32 ys, xs, repeat=128",
    "vdeq.s8.s16 ys, xs, scale=0.01, repeat=128": "vconv.s8.f16 ys, xs, repeat=128",
    "vcsum.f32 xs, repeat=128": "vcadd.f32 ys, xs, repeat=128",
    "vadd.f16 ys, xs, xs, repeat=128, saturate=1": "vadd.f16 ys, xs, xs, repeat=128",
    "vtranspose_rows.f16 ys, xs, repeat=64": "vtranspose.f16 ys, xs, repeat=64",
    "load2d_trans_b.s4 b0, tile, repeat=16": "load2d_trans_b.s8 b0, tile, repeat=64",
    f"mmad.s4 {PRODUCT}": f"mmad.s8 {PRODUCT}",
    f"mmad.f32 {PRODUCT}, hf32=even, saturate=1": f"mmad.f32 {PRODUCT}",
    f"copy_l0c_to_gm.s8.s32 {STORE}, scales=words": f"copy_l0c_to_gm.s8.s32 {STORE}, scale=0.01",
}


def looping(line: str) -> Work:
    program = npu_emu.assemble(KERNEL.format(passes=PASSES, line=line))
    return lambda: program.run(random=True, threads=1, allow=["lost-result", "non-finite"])


def main() -> None:
    def row(line: str, relative: str) -> tuple[str, str, str]:
        own, other = medians(looping(line), looping(relative), rounds=5)
        return f"`{line}`", f"`{relative}`", f"{own / other:.1f}x"

    print_table(("Operation", "Relative", "Time"), (row(*pair) for pair in PAIRS.items()))


if __name__ == "__main__":
    main()
