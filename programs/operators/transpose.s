; Copies x, whose columns are contiguous, to y, whose rows are. It may cast on the way.
;
; vgather turns each tile round, by a table of offsets that the host makes. Unlike vtranspose it
; needs no whole squares, so three colour channels cost no more than they hold.
.include "batch.inc"
.include "stream.inc"

.default X, f16
.default Y, f16
.default PARTIAL, 0                     ; 1 if y has gaps that other launches fill
.equ    TILE, 8192

.kernel op_transpose
.sync   auto
.dim    B0
.dim    B1
.dim    R
.dim    C
.dim    tile_rows                       ; a multiple of 16, or R if that is also x_col
.dim    tile_cols                       ; a multiple of 16, or C if that is also y_row
.dim    x_outer
.dim    x_inner
.dim    x_col
.dim    y_outer
.dim    y_inner
.dim    y_row
.in     x, X[(B0 - 1) * x_outer + (B1 - 1) * x_inner + (C - 1) * x_col + R]
.in     offsets, u32[tile_rows, tile_cols]              ; 4 * (c * tile_rows + r) at [r, c]
.equ    Y_SIZE, (B0 - 1) * y_outer + (B1 - 1) * y_inner + (R - 1) * y_row + C
.if PARTIAL
.inout  y, Y[Y_SIZE]
.else
.out    y, Y[Y_SIZE]
.endif
.equ    TILES, B0 * B1 * ceil_div(R, tile_rows) * ceil_div(C, tile_cols)
.require tile_rows * tile_cols <= TILE, "a tile must fit in UB"
.blocks min(CORES, TILES)

.buffer table, ub, u32[TILE]
.buffer raw, ub, X[TILE]
.buffer columns, ub, f32[TILE]
.buffer turned, ub, f32[TILE]
.buffer out, ub, Y[TILE]
.reg    outer, inner, row, col, rows, cols, at

        copy_gm_to_ub table, offsets, sizeof(offsets)
.for index, block_idx, TILES, BLOCKS
        locate_tile index
        mv      at, outer * x_outer + inner * x_inner + col * x_col + row
        fetch   X, columns, raw, x[at], cols, rows, x_col, tile_rows
        vgather.f32 turned, columns, table, count=rows * tile_cols
        mv      at, outer * y_outer + inner * y_inner + row * y_row + col
        deliver Y, y[at], out, turned, rows, cols, y_row, tile_cols
.endfor
        halt
.end
