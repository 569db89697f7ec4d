; c = a x b on the cube, s8 into s32: the loop of matmul.s, taken from the include library.
;
; The cube takes s8 at twice the f16 rate, and twice as much of K fits in L0B. Sums are exact.
.include "matmul.inc"

.default TILE_M, 128
.default TILE_N, 256
.default TILE_K, 128

.macro store sums, row, col, rows, cols
        store_tile s32, c, sums, row, col, rows, cols, N
.endm

.kernel matmul_s8
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, s8[M, K]
.in     b, s8[K, N]
.out    c, s32[M, N]
.blocks min(CORES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N))

        tiled_matmul s8, a, b, M, N, K, store, TILE_M, TILE_N, TILE_K
        halt
.end
