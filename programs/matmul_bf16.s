; c = a x b on the cube, bf16 into f32: the loop of matmul.s, taken from the include library.
;
; The cube takes bf16 at the same rate as f16.
.include "matmul.inc"

.default TILE_M, 128
.default TILE_N, 256
.default TILE_K, 64

.macro store sums, row, col, rows, cols
        store_tile f32, c, sums, row, col, rows, cols, N
.endm

.kernel matmul_bf16
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, bf16[M, K]
.in     b, bf16[K, N]
.out    c, f32[M, N]
.blocks min(CORES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N))

        tiled_matmul bf16, a, b, M, N, K, store, TILE_M, TILE_N, TILE_K
        halt
.end
