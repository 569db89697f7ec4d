; The softmax of each row of x.
.include "stream.inc"

.default X, f16
.default Y, f16
.equ    TILE, 14336
.equ    MOST_ROWS, 64

.kernel op_softmax
.sync   auto
.dim    R, 128
.dim    C, 128
.dim    x_row, 128
.dim    tile_rows, 16
.in     x, X[(R - 1) * x_row + C]
.out    y, Y[R * C]
.equ    PITCH, align_up(C, 16)
.require C <= TILE, "a row must have at most 14,336 elements, to fit in UB"
.require tile_rows <= MOST_ROWS && tile_rows * PITCH <= TILE, "a tile must fit in UB"
.blocks min(CORES, ceil_div(R, tile_rows))

.buffer raw, ub, X[TILE]
.buffer work, ub, f32[TILE]
.buffer out, ub, Y[TILE]
.buffer values, ub, f32[MOST_ROWS, 8]
.buffer scratch, ub, f32[MOST_ROWS, 64]
.reg    rows

.for row, block_idx * tile_rows, R, BLOCKS * tile_rows
        mv      rows, min(R - row, tile_rows)
        fetch   X, work, raw, x[row * x_row], rows, C, x_row, PITCH
        softmax_rows work, rows, C, PITCH, values, scratch
        deliver Y, y[row * C], out, work, rows, C, C, PITCH
.endfor
        halt
.end
