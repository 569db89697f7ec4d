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
; With `transpose_b=1`, b is [N, K]. `bias` is a tensor of N values, from which each row of sums
; starts: f32 or f16, or s32 for 8-bit types.
;
; It declares its own buffers, and uses event ids 0 to buffers - 1 between mte2 and mte1 and between
; mte1 and m, and 0 and 1 between m and `reader`. A bias also takes id `buffers` from m to mte1.
.macro tiled_matmul type, a, b, M, N, K, epilogue, tile_m=128, tile_n=256,
                    tile_k=128 / sizeof(type), buffers=2, reader=fix, splits=1,
                    transpose_b=0, bias=""
.equ    SLICE, align_up(ceil_div(K, splits), tile_k)
.equ    ACROSS, ceil_div(N, tile_n)
.equ    TILES, ceil_div(M, tile_m) * ACROSS
.equ    SUM, sizeof(type) == 1 ? s32 : f32
.equ    HAS_BIAS, bias != ""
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
.buffer sums, l0c, SUM[SUMS, tile_m, tile_n]
.if HAS_BIAS
.equ    BIAS, typeof(bias)
.equ    BIAS_ROOM, align_up(tile_n, 64 / sizeof(BIAS))  ; a card copies to BT by 64 bytes
.buffer bias1, l1, BIAS[buffers, BIAS_ROOM]
.buffer bias0, bt, SUM[BIAS_ROOM]
.endif
.reg    row, col, rows, cols, first, depth, started, slot, sum_slot

        prime_flags mte1, mte2, buffers
        prime_flags m, mte1, buffers + HAS_BIAS
        prime_flags reader, m, SUMS
        li      slot, 0
        li      sum_slot, 0

; The work is numbered by slice of K, then by row of tiles, then by column. The built-in names
; are spelled with `__` because the kernel may have a `block_idx` of its own.
.for work, __block_idx, TILES * ceil_div(K, SLICE), __block_num
        mv      row, work % TILES / ACROSS * tile_m
        mv      col, work % ACROSS * tile_n
        mv      rows, min(M - row, tile_m)
        mv      cols, min(N - col, tile_n)
        mv      first, work / TILES * SLICE
        li      started, 0
        wait_flag reader, m, sum_slot

.for pos, first, min(first + SLICE, K), tile_k
        mv      depth, min(K - pos, tile_k)
        wait_flag mte1, mte2, slot
        load_tile type, a1[slot], a, row, pos, rows, depth, K
  .if transpose_b
        load_tile type, b1[slot], b, col, pos, cols, depth, K
  .else
        load_tile type, b1[slot], b, pos, col, depth, cols, N
  .endif
  .if HAS_BIAS && pos == 0              ; this copy, unlike copy_gm_to_l1, takes any length
        copy_nd_to_nz.BIAS bias1[slot], bias + col * sizeof(BIAS), 1, cols, dst_rows=1
  .endif
        handoff mte2, mte1, slot

        wait_flag m, mte1, slot
        feed_a  type, a0[slot], a1[slot], rows, depth
  .if transpose_b
        feed_b_transposed type, b0[slot], b1[slot], depth, cols
  .else
        feed_b  type, b0[slot], b1[slot], depth, cols
  .endif
  .if HAS_BIAS && pos == 0
        wait_flag m, mte1, buffers
        copy_l1_to_bt.BIAS bias0, bias1[slot], align_up(cols * sizeof(BIAS), 64)
  .endif
        set_flag mte1, mte2, slot
        handoff mte1, m, slot

  .if HAS_BIAS && pos == 0
        mmad.type sums[sum_slot], a0[slot], b0[slot], rows, depth, cols, bias=bias0
        set_flag m, mte1, buffers
        li      started, 1
  .else
        accumulate type, sums[sum_slot], a0[slot], b0[slot], rows, depth, cols, started
  .endif
        set_flag m, mte1, slot
        next_slot slot, buffers
.endfor

        handoff m, reader, sum_slot
        epilogue sums[sum_slot], row, col, rows, cols
        set_flag reader, m, sum_slot
        next_slot sum_slot, SUMS
.endfor

        drain_flags mte1, mte2, buffers
        drain_flags m, mte1, buffers + HAS_BIAS
        drain_flags reader, m, SUMS
.endm
