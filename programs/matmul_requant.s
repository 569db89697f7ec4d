; An int8 matmul with requantisation: c = saturate(round(a x b * scale) + offset), all in s8.
;
; The cube sums exactly in s32, and Fixpipe scales, rounds and narrows on the way to GM, so the wide
; sums never leave L0C. Fixpipe ignores the low 13 bits of the scale, which leaves it 11 bits.
.include "matmul.inc"

.macro requantise sums, row, col, rows, cols
        store_tile s8, c, sums, row, col, rows, cols, N, scale=scale, offset=offset
.endm

.kernel matmul_requant
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, s8[M, K]
.in     b, s8[K, N]
.out    c, s8[M, N]
.scalar scale, f32, 0.0003
.scalar offset, s32, 0
.require offset >= -256 && offset <= 255, "offset must be in -256..255"
.blocks min(CORES, ceil_div(M, 128) * ceil_div(N, 256))

        tiled_matmul s8, a, b, M, N, K, requantise
        halt
.end
