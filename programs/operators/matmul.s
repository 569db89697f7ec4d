; y = a x b + bias, for a batch of matrices. It can add a residual, and then apply ReLU.
.include "batch.inc"
.include "product.inc"

.default T, f16                         ; the type of a, b and the residual
.default Y, f16
.default B_LAYOUT, PACKED
.default RESIDUAL, 0

.kernel op_matmul
.sync   auto
.dim    B0, 1
.dim    B1, 1
.dim    R, 128
.dim    C, 384
.dim    K, 384
.dim    tile_rows, 64
.dim    tile_cols, 64
.dim    tile_depth, 128
.dim    a_outer, 0
.dim    a_inner, 0
.dim    a_row, 384
.dim    b_outer, 0
.dim    b_inner, 0
.dim    b_stride, 384                   ; product.inc says what it means for each layout
.dim    relu, 0
.equ    C0, 32 / sizeof(T)
.if B_LAYOUT == BY_ROWS
.equ    B_SIZE, (K - 1) * b_stride + C
.equ    B_COL, 1
.elif B_LAYOUT == BY_COLUMNS
.equ    B_SIZE, (C - 1) * b_stride + K
.equ    B_COL, b_stride
.else
.equ    B_SIZE, align_up(K, C0) * b_stride
.equ    B_COL, C0
.endif
.in     a, T[(B0 - 1) * a_outer + (B1 - 1) * a_inner + (R - 1) * a_row + K]
.in     b, T[(B0 - 1) * b_outer + (B1 - 1) * b_inner + B_SIZE]
.in     bias, f32[align_up(C, 16)]
.if RESIDUAL
.in     residual, T[B0 * B1 * R * C]
.in     identity, T[MOST_COLS * MOST_COLS]              ; packed
.endif
.out    y, Y[B0 * B1 * R * C]
.equ    TILES, B0 * B1 * ceil_div(R, tile_rows) * ceil_div(C, tile_cols)
.require max(max(a_row, b_stride), RESIDUAL * C) <= 65535,
         "the rows of an operand must lie at most 65,535 elements apart"
.blocks min(CORES, TILES)

        cube_buffers
.reg    outer, inner, row, col, rows, cols, a_at, b_at, y_at, slot, sum_slot, started

.for index, block_idx, TILES, BLOCKS
        locate_tile index
        mv      a_at, outer * a_outer + inner * a_inner + row * a_row
        mv      b_at, outer * b_outer + inner * b_inner + col * B_COL
        mv      y_at, ((outer * B1 + inner) * R + row) * C + col
        load_bias bias[col]
        add_product a[a_at], a_row, b[b_at], b_stride, B_LAYOUT, rows, K, biased=1
.if RESIDUAL
        add_residual residual[y_at], C, identity, rows
.endif
        store_sums Y, y[y_at], C, rows, relu
.endfor
        halt
.end
