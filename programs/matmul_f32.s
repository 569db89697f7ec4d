; c = a x b on the cube, f32 into f32: the loop of matmul.s, taken from the include library.
;
; The cube takes f32 at a quarter of the f16 rate, and half as much of K fits in L0B.
.include "matmul.inc"

.default TILE_M, 128
.default TILE_N, 256
.default TILE_K, 32

.macro store sums, row, col, rows, cols
        store_tile f32, c, sums, row, col, rows, cols, N
.endm

.kernel matmul_f32
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, f32[M, K]
.in     b, f32[K, N]
.out    c, f32[M, N]
.blocks min(CORES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N))

        tiled_matmul f32, a, b, M, N, K, store, TILE_M, TILE_N, TILE_K
        halt
.end
