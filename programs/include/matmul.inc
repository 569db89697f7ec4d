; A whole tiled, double-buffered matmul, which leaves only the epilogue to its caller.
; matmul.s spells out the same loop, and explains it.
.include "sync.inc"
.include "cube.inc"

; Multiplies the row-major tensors a[M, K] and b[K, N], and for each of this block's tiles calls
;
;         epilogue sums, row, col, rows, cols
;
; `sums` is the finished tile in L0C; the others are registers, which the epilogue must not change.
; It reads `sums` on the pipe `reader`, and needs no flags for that. If two tiles fit in 128 KiB of
; L0C, the cube starts on the next while the epilogue is at work.
;
; `splits`, a launch expression, cuts K into up to that many slices, each a piece of work of its
; own. The epilogue then sees a partial sum for each slice, and must add them up.
;
; It declares its own buffers, and uses event ids 0 to buffers - 1 between mte2 and mte1 and between
; mte1 and m, and 0 and 1 between m and `reader`.
.macro tiled_matmul type, a, b, M, N, K, epilogue, tile_m=128, tile_n=256,
                    tile_k=128 / sizeof(type), buffers=2, reader=fix, splits=1
.equ    SLICE, align_up(ceil_div(K, splits), tile_k)
.equ    TILES, ceil_div(M, tile_m) * ceil_div(N, tile_n)
.equ    SUMS, tile_m * tile_n * 4 <= 64 * 1024 ? 2 : 1
.equ    SQUARE, sizeof(type) == 1 ? 32 : 16
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.assert tile_m % 16 == 0, "tile_m must be a multiple of 16"
.assert tile_n % SQUARE == 0 && tile_k % SQUARE == 0,
        "tile_n and tile_k must be multiples of 16, or of 32 for 8-bit types"
.buffer a1, l1, type[buffers, tile_m, tile_k], layout=nz
.buffer b1, l1, type[buffers, tile_k, tile_n], layout=nz
.buffer a0, l0a, type[buffers, tile_m, tile_k]
.buffer b0, l0b, type[buffers, tile_k, tile_n]
.if sizeof(type) == 1
.buffer sums, l0c, s32[SUMS, tile_m, tile_n]
.else
.buffer sums, l0c, f32[SUMS, tile_m, tile_n]
.endif
.reg    index, row, col, rows, cols, pos, left, depth, started, slot, sum_slot

        prime_flags mte1, mte2, buffers
        prime_flags m, mte1, buffers
        prime_flags reader, m, SUMS
        li      slot, 0
        li      sum_slot, 0
        getspr  index, block_idx

        ; The work is numbered by slice of K, then by row of tiles, then by column.
tile:   ldarg   left, TILES * ceil_div(K, SLICE)
        bge     index, left, done
        ldarg   left, TILES
        div     pos, index, left
        rem     row, index, left
        ldarg   left, ceil_div(N, tile_n)
        rem     col, row, left
        div     row, row, left
        tile_extent row, rows, M, tile_m
        tile_extent col, cols, N, tile_n
        tile_extent pos, left, K, SLICE
        li      started, 0
        wait_flag reader, m, sum_slot

step:   min     depth, left, tile_k
        wait_flag mte1, mte2, slot
        load_tile type, a1[slot], a, row, pos, rows, depth, K
        load_tile type, b1[slot], b, pos, col, depth, cols, N
        handoff mte2, mte1, slot
        wait_flag m, mte1, slot
        feed_a  type, a0[slot], a1[slot], rows, depth
        feed_b  type, b0[slot], b1[slot], depth, cols
        set_flag mte1, mte2, slot
        handoff mte1, m, slot
        accumulate type, sums[sum_slot], a0[slot], b0[slot], rows, depth, cols, started
        set_flag m, mte1, slot
        next_slot slot, buffers
        add     pos, pos, depth
        sub     left, left, depth
        bnez    left, step

        handoff m, reader, sum_slot
        epilogue sums[sum_slot], row, col, rows, cols
        set_flag reader, m, sum_slot
        next_slot sum_slot, SUMS
        getspr  left, block_num
        add     index, index, left
        j       tile

done:   drain_flags mte1, mte2, buffers
        drain_flags m, mte1, buffers
        drain_flags reader, m, SUMS
.endm
