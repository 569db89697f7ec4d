; y[b, c] = scale * the sum, the largest or the smallest of column c of the matrix x[b]. With a row
; for each pixel, this is a global pool.
.include "stream.inc"

.default REDUCTION, SUM
.default X, f16
.default Y, f16
.equ    TILE_ROWS, 192
.equ    TILE_COLS, 64                   ; one repeat

; The destination stands still, so one instruction folds all the rows of a tile into it.
.macro reduce_strip fold, reduce, identity
        vdup.f32 totals, identity
.for row, 0, R, TILE_ROWS
        mv      rows, min(R - row, TILE_ROWS)
        fetch   X, work, raw, x[matrix * x_outer + row * x_row + col], rows, cols, x_row, TILE_COLS
        fold.f32 totals, work, totals, repeat=rows, mask=cols, dst_rs=0, src1_rs=0
.endfor
.endm

.kernel op_reduce_columns
.sync   auto
.dim    B0, 1
.dim    R, 49
.dim    C, 512
.dim    x_outer, 0
.dim    x_row, 512
.scalar scale, f32, 1.0
.in     x, X[(B0 - 1) * x_outer + (R - 1) * x_row + C]
.out    y, Y[B0 * C]
.equ    STRIPS, ceil_div(C, TILE_COLS)
.blocks min(CORES, B0 * STRIPS)

.buffer raw, ub, X[TILE_ROWS, TILE_COLS]
.buffer work, ub, f32[TILE_ROWS, TILE_COLS]
.buffer totals, ub, f32[TILE_COLS]
.buffer out, ub, Y[TILE_COLS]
.reg    matrix, col, rows, cols

.for index, block_idx, B0 * STRIPS, BLOCKS
        mv      matrix, index / STRIPS
        mv      col, index % STRIPS * TILE_COLS
        mv      cols, min(C - col, TILE_COLS)
        with_reduction REDUCTION, reduce_strip
        vmuls.f32 totals, totals, scale, count=cols
        deliver Y, y[matrix * C + col], out, totals, 1, cols, cols, cols
.endfor
        halt
.end
