; Layer norm of each row of x, or with -D CENTRED=0 RMS norm. The sums and epsilon stay in f32.
.include "stream.inc"

.default X, f16
.default Y, f16
.default CENTRED, 1
.equ    TILE, 7168
.equ    MOST_ROWS, 64

.kernel op_norm
.sync   auto
.dim    R, 128
.dim    C, 384
.dim    x_row, 384
.dim    tile_rows, 8
.scalar epsilon, f32, 1e-5
.in     x, X[(R - 1) * x_row + C]
.in     gain, f32[C]
.in     bias, f32[C]
.out    y, Y[R * C]
.equ    PITCH, align_up(C, 16)
.require C <= TILE, "a row must have at most 7,168 elements, to fit in UB"
.require tile_rows <= MOST_ROWS && tile_rows * PITCH <= TILE, "a tile must fit in UB"
.blocks min(CORES, ceil_div(R, tile_rows))

.buffer raw, ub, X[TILE]
.buffer work, ub, f32[TILE]
.buffer squares, ub, f32[TILE]
.buffer out, ub, Y[TILE]
.buffer gains, ub, f32[TILE]
.buffer biases, ub, f32[TILE]
.buffer values, ub, f32[MOST_ROWS, 8]
.buffer scratch, ub, f32[MOST_ROWS, 64]
.reg    rows

        copy_gm_to_ub gains, gain, C * 4
        copy_gm_to_ub biases, bias, C * 4
.for row, block_idx * tile_rows, R, BLOCKS * tile_rows
        mv      rows, min(R - row, tile_rows)
        fetch   X, work, raw, x[row * x_row], rows, C, x_row, PITCH
.if CENTRED
        row_sum values, work, rows, C, PITCH * 4, scratch
        vmuls.f32 values, values, 1.0 / C, count=rows * 8
        apply_per_row vsub, work, work, values, rows, C, PITCH * 4
.endif
        vmul.f32 squares, work, work, count=rows * PITCH
        row_sum values, squares, rows, C, PITCH * 4, scratch
        vmuls.f32 values, values, 1.0 / C, count=rows * 8
        vadds.f32 values, values, epsilon, count=rows * 8
        vsqrt.f32 values, values, count=rows * 8
        apply_per_row vdiv, work, work, values, rows, C, PITCH * 4
        apply_per_column vmul, work, work, gains, rows, C, PITCH * 4
        apply_per_column vadd, work, work, biases, rows, C, PITCH * 4
        deliver Y, y[row * C], out, work, rows, C, C, PITCH
.endfor
        halt
.end
