; c += a x b with K split among the blocks, whose partial sums meet in GM through atomic adds.
;
; A small c with a long K has too few tiles to keep the cores busy, so each tile is also cut along
; K. Atomics of one kind need no ordering among themselves. They add to what is there, so pass zeros
; in c for a plain product. On a real chip their order, and so the last bits, vary from run to run.
.include "matmul.inc"

.macro add_to_c sums, row, col, rows, cols
        store_tile f32, c, sums, row, col, rows, cols, N, atomic=add
.endm

.kernel matmul_split_k
.dim    M, 64
.dim    N, 64
.dim    K, 16384
.in     a, f16[M, K]
.in     b, f16[K, N]
.inout  c, f32[M, N]
.equ    TILES, ceil_div(M, 128) * ceil_div(N, 256)
.blocks min(CORES, TILES * ceil_div(K, 256))

        tiled_matmul f16, a, b, M, N, K, add_to_c, splits=max(BLOCKS / TILES, 1)
        halt
.end
