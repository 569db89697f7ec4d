; y[r] = scale * the sum, the largest or the smallest of row r of x. Rows may have any length.
.include "stream.inc"

.default REDUCTION, SUM
.default X, f16
.default Y, f16
.equ    TILE, 8192
.equ    MOST_ROWS, 64

.macro reduce_tile fold, reduce, identity
        vdup.f32 totals, identity, count=rows * 8
.for col, 0, C, tile_cols
        mv      cols, min(C - col, tile_cols)
        fetch   X, work, raw, x[at + col], rows, cols, x_row, PITCH
        reduce_rows fold, reduce, identity, values, work, rows, cols, PITCH * 4, scratch
        fold.f32 totals, totals, values, count=rows * 8
.endfor
.endm

.kernel op_reduce_rows
.sync   auto
.dim    R, 128
.dim    C, 384
.dim    x_row, 384
.dim    tile_rows, 8
.dim    tile_cols, 384
.scalar scale, f32, 1.0
.in     x, X[(R - 1) * x_row + C]
.out    y, Y[R]
.equ    PITCH, align_up(tile_cols, 16)
.require tile_rows <= MOST_ROWS && tile_rows * PITCH <= TILE, "a tile must fit in UB"
.blocks min(CORES, ceil_div(R, tile_rows))

.buffer raw, ub, X[TILE]
.buffer work, ub, f32[TILE]
.buffer values, ub, f32[MOST_ROWS, 8]
.buffer totals, ub, f32[MOST_ROWS, 8]
.buffer scratch, ub, f32[MOST_ROWS, 64]
.buffer out, ub, Y[MOST_ROWS]
.reg    rows, cols, at

.for row, block_idx * tile_rows, R, BLOCKS * tile_rows
        mv      rows, min(R - row, tile_rows)
        mv      at, row * x_row
        with_reduction REDUCTION, reduce_tile
        vcgmax.f32 values, totals, count=rows * 8       ; keeps one of each row's eight copies
        vmuls.f32 values, values, scale, count=rows
        deliver Y, y[row], out, values, 1, rows, rows, rows
.endfor
        halt
.end
