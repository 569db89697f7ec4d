; y = softmax(scale * q x transpose(k) + mask) x v, for a batch of heads.
;
; A tile is a run of one head's queries. The cube puts their scores in the block's workspace, the
; vector unit turns those into weights, and the cube multiplies the weights by v. On a split chip
; (-D SPLIT=1) the two vector cores of a group take half of the queries each.
.include "product.inc"
.include "stream.inc"

.default SPLIT, 0
.default T, f16                         ; the type of q, k, v and the weights
.default Y, f16
.default MASKED, 1
.default MASK, f32
.equ    TILE, 8192
.equ    MOST_ROWS, 64
.equ    SCORED, 0                       ; cross-core counters
.equ    WEIGHED, 1

.macro locate_queries index
.equ    DOWN, ceil_div(R, tile_rows)
        mv      row, index % DOWN * tile_rows
        mv      inner, index / DOWN % B1
        mv      outer, index / (DOWN * B1)
        mv      rows, min(R - row, tile_rows)
.endm

.macro score
.reg    q_at, k_at
        mv      q_at, outer * q_outer + inner * q_inner + row * q_row
.for key, 0, KEYS, MOST_COLS
        mv      cols, min(KEYS - key, MOST_COLS)
        mv      k_at, outer * k_outer + inner * k_inner + key * k_row
        add_product q[q_at], q_row, k[k_at], k_row, BY_COLUMNS, rows, D
        store_sums f32, scores[block_idx, 0, key], PITCH, rows
.endfor
.endm

; Turns the scores of the tile's queries from `first` up to `end` into weights.
.macro weigh first, end
.reg    count, mask_at
.for query, first, end, min(MOST_ROWS, TILE / PITCH)
        mv      count, min(end - query, min(MOST_ROWS, TILE / PITCH))
        fetch   f32, work, raw, scores[block_idx, query], count, KEYS, PITCH, PITCH
        vmuls.f32 work, work, scale, count=count * PITCH
.if MASKED
        mv      mask_at, outer * mask_outer + inner * mask_inner + (row + query) * mask_row
        fetch_broadcast MASK, addend, mask_raw, values, mask[mask_at],
                count, KEYS, mask_row, 1, PITCH
        vadd.f32 work, work, addend, count=count * PITCH
.endif
        softmax_rows work, count, KEYS, PITCH, values, scratch
        deliver T, weights[block_idx, query], out, work, count, KEYS, PITCH, PITCH
.endfor
.endm

.macro mix
.reg    v_at, y_at
.for col, 0, C, MOST_COLS
        mv      cols, min(C - col, MOST_COLS)
        mv      v_at, outer * v_outer + inner * v_inner + col
        mv      y_at, outer * y_outer + inner * y_inner + row * y_row + col
        add_product weights[block_idx], PITCH, v[v_at], v_row, BY_ROWS, rows, KEYS
        store_sums Y, y[y_at], y_row, rows
.endfor
.endm

.kernel op_attention
.sync   auto
.dim    B0, 1
.dim    B1, 1                           ; heads
.dim    R, 128                          ; queries
.dim    KEYS, 128
.dim    D, 64                           ; the width of q and k
.dim    C, 64                           ; the width of v and y
.dim    tile_rows, 64
.dim    tile_depth, 64
.dim    q_outer, 0
.dim    q_inner, 0
.dim    q_row, 64
.dim    k_outer, 0
.dim    k_inner, 0
.dim    k_row, 64
.dim    v_outer, 0
.dim    v_inner, 0
.dim    v_row, 64
.dim    y_outer, 0
.dim    y_inner, 0
.dim    y_row, 64
.scalar scale, f32, 0.125
.in     q, T[(B0 - 1) * q_outer + (B1 - 1) * q_inner + (R - 1) * q_row + D]
.in     k, T[(B0 - 1) * k_outer + (B1 - 1) * k_inner + (KEYS - 1) * k_row + D]
.in     v, T[(B0 - 1) * v_outer + (B1 - 1) * v_inner + (KEYS - 1) * v_row + C]
.if MASKED
.dim    mask_outer, 0
.dim    mask_inner, 0
.dim    mask_row, 0
.in     mask, MASK[(B0 - 1) * mask_outer + (B1 - 1) * mask_inner + (R - 1) * mask_row + KEYS]
.buffer mask_raw, ub, MASK[TILE]
.buffer addend, ub, f32[TILE]
.endif
.out    y, Y[(B0 - 1) * y_outer + (B1 - 1) * y_inner + (R - 1) * y_row + C]
.equ    PITCH, align_up(KEYS, 16)
.equ    TILES, B0 * B1 * ceil_div(R, tile_rows)
.require KEYS <= TILE, "there must be at most 8,192 keys, for a row of scores to fit in UB"
.require max(max(q_row, k_row), v_row) <= 65535,
         "the rows of an operand must lie at most 65,535 elements apart"
.blocks min(CORES, TILES)
.workspace scores, f32[BLOCKS, tile_rows, PITCH]
.workspace weights, T[BLOCKS, tile_rows, PITCH]

        cube_buffers
.buffer raw, ub, f32[TILE]
.buffer work, ub, f32[TILE]
.buffer out, ub, T[TILE]
.buffer values, ub, f32[MOST_ROWS, 8]
.buffer scratch, ub, f32[MOST_ROWS, 64]
.reg    outer, inner, row, rows, cols, half, slot, sum_slot, started

.if SPLIT
.entry cube
.for index, block_idx, TILES, BLOCKS
        locate_queries index
        score
        cross_set_flag fix, group, SCORED
        cross_wait_flag WEIGHED
        mix
.endfor
        halt

.entry vector
.for index, block_idx, TILES, BLOCKS
        locate_queries index
        mv      half, ceil_div(rows, 2)
        cross_wait_flag SCORED
        weigh   sub_block_idx * half, min((sub_block_idx + 1) * half, rows)
        cross_set_flag mte3, group, WEIGHED
.endfor
        halt

.else
.for index, block_idx, TILES, BLOCKS
        locate_queries index
        score
        weigh   0, rows
        mix
.endfor
        halt
.endif
.end
