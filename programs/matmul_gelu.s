; c = GELU(a x b) on a split chip (--chip 910b): a cube core multiplies, two vector cores finish.
;
; The two kinds of core meet only in GM. Each group has a mailbox there with two slots. The cube
; core puts a tile in a slot and signals FULL; each vector core fetches half of its rows and signals
; FREE. The cube core's counter rises only when both have done so.
.include "matmul.inc"
.include "vector.inc"
.include "grid.inc"

.equ    TILE, 128
.equ    HALF, TILE / 2
.equ    FULL, 0                         ; cross-core counters
.equ    FREE, 1

.macro post sums, row, col, rows, cols
        cross_wait_flag FREE
        store_tile f32, mailbox[block_idx, slot], sums, 0, 0, rows, cols, TILE
        cross_set_flag fix, group, FULL
        next_slot slot
.endm

.kernel matmul_gelu
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.equ    TILES, ceil_div(M, TILE) * ceil_div(N, TILE)
.equ    SKIP, sub_block_idx * HALF      ; the rows of a tile that belong to the other vector core
.blocks min(CORES, TILES)
.workspace mailbox, f32[BLOCKS, 2, TILE, TILE]
.buffer xs, ub, f32[2, HALF, TILE]
.buffer ys, ub, f32[2, HALF, TILE]
.reg    slot

.entry cube
        tiled_matmul f16, a, b, M, N, K, post, TILE, TILE, 128
        cross_wait_flag FREE                            ; leave no counter up
        cross_wait_flag FREE
        halt

.entry vector
        cross_set_flag mte2, group, FREE                ; both slots start free
        cross_set_flag mte2, group, FREE
        prime_flags v, mte2
        prime_flags mte3, v

; The same tiles in the same order as the cube core. In a short tile the second core may get no
; rows: its copies then do nothing, but it still signals.
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE, TILE
        mv      rows, min(max(rows - SKIP, 0), HALF)

        cross_wait_flag FULL
        wait_flag v, mte2, slot
        load_rows f32, xs[slot], mailbox[block_idx, slot], SKIP, 0, rows, cols, TILE, TILE * 4
        cross_set_flag mte2, group, FREE
        handoff mte2, v, slot

        wait_flag mte3, v, slot
        gelu    ys[slot], xs[slot], rows * TILE
        set_flag v, mte2, slot
        handoff v, mte3, slot

        store_rows f32, c, ys[slot], row + SKIP, col, rows, cols, N, TILE * 4
        set_flag mte3, v, slot
        next_slot slot
.endfor

        drain_flags v, mte2
        drain_flags mte3, v
        halt
.end
