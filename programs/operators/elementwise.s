; y = FUNCTION(a, b) or FUNCTION(a), with broadcasting. COPY casts, and gathers a strided tensor.
.include "batch.inc"
.include "stream.inc"
.include "functions.inc"

.default FUNCTION, ADD
.default A, f16                         ; the types of a, b and y
.default B, f16
.default Y, f16
.default PARTIAL, 0                     ; 1 if y has gaps that other launches fill
.equ    TILE, 6144
.equ    MOST_ROWS, 256

.kernel op_elementwise
.sync   auto
.dim    B0, 1
.dim    B1, 1
.dim    R, 64
.dim    C, 384
.dim    tile_rows, 8
.dim    tile_cols, 384
.dim    a_outer, 0
.dim    a_inner, 0
.dim    a_row, 384
.dim    a_col, 1
.dim    y_outer, 0
.dim    y_inner, 0
.dim    y_row, 384
.in     a, A[(B0 - 1) * a_outer + (B1 - 1) * a_inner + (R - 1) * a_row + (C - 1) * a_col + 1]
.if FUNCTION < COPY
.dim    b_outer, 0
.dim    b_inner, 0
.dim    b_row, 0
.dim    b_col, 1
.in     b, B[(B0 - 1) * b_outer + (B1 - 1) * b_inner + (R - 1) * b_row + (C - 1) * b_col + 1]
.buffer b_raw, ub, B[TILE]
.else
.scalar alpha, f32, 0.0
.scalar beta, f32, 0.0
.endif
.equ    Y_SIZE, (B0 - 1) * y_outer + (B1 - 1) * y_inner + (R - 1) * y_row + C
.if PARTIAL
.inout  y, Y[Y_SIZE]
.else
.out    y, Y[Y_SIZE]
.endif
.equ    PITCH, align_up(tile_cols, 16)
.equ    TILES, B0 * B1 * ceil_div(R, tile_rows) * ceil_div(C, tile_cols)
.require tile_rows <= MOST_ROWS && tile_rows * PITCH <= TILE, "a tile must fit in UB"
.blocks min(CORES, TILES)

.buffer a_raw, ub, A[TILE]
.buffer out, ub, Y[TILE]
.buffer work, ub, f32[TILE + 64]        ; 256 bytes more keep two sources in different banks
.buffer second, ub, f32[TILE + 64]
.buffer third, ub, f32[TILE]
.buffer spread, ub, f32[MOST_ROWS, 8]
.reg    outer, inner, row, col, rows, cols, lanes, at

.for index, block_idx, TILES, BLOCKS
        locate_tile index
        mv      lanes, rows * PITCH
        mv      at, outer * a_outer + inner * a_inner + row * a_row + col * a_col
        fetch_broadcast A, work, a_raw, spread, a[at], rows, cols, a_row, a_col, PITCH
.if FUNCTION < COPY
        mv      at, outer * b_outer + inner * b_inner + row * b_row + col * b_col
        fetch_broadcast B, second, b_raw, spread, b[at], rows, cols, b_row, b_col, PITCH
        combine FUNCTION, work, second, lanes
.else
        transform FUNCTION, work, second, third, lanes, alpha, beta
.endif
        mv      at, outer * y_outer + inner * y_inner + row * y_row + col
        deliver Y, y[at], out, work, rows, cols, y_row, PITCH
.endfor
        halt
.end
