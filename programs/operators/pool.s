; Max pool, or with -D REDUCTION=SUM average pool, of images whose channels come last.
;
; A tile is a run of pixels in one row of y, and up to 64 of their channels: one repeat a pixel. For
; each row of the filter, the pixels of x under the tile come to UB once, between their padding.
; Each tap of that row is then one instruction, whose repeat stride is the pool's stride.
.include "batch.inc"
.include "stream.inc"

.default REDUCTION, LARGEST
.default X, f16
.default Y, f16
.equ    TILE, 8192
.equ    MOST_ROWS, 248

.macro pool_tile fold, reduce, identity
.reg    left, first, count, line
        mv      left, row * stride_w - pad_left
        mv      first, max(left, 0)
        mv      count, min(left + (rows - 1) * stride_w + SPAN_W, W) - first
        vdup.f32 pixels, identity, count=((rows - 1) * stride_w + SPAN_W) * PITCH
        vdup.f32 totals, identity, count=rows * PITCH
.for i, 0, KH
        mv      line, inner * stride_h - pad_top + i * dilation_h
.if line >= 0 && line < H && count > 0
        mv      at, outer * x_image + line * x_line + first * x_pixel + col
        fetch   X, pixels + (first - left) * PITCH * 4, raw, x[at], count, cols, x_pixel, PITCH
.for j, 0, KW
        fold.f32 totals, pixels + j * dilation_w * PITCH * 4, totals, repeat=rows, mask=cols,
                dst_rs=PITCH / 8, src0_rs=stride_w * PITCH / 8, src1_rs=PITCH / 8
.endfor
.endif
.endfor
.endm

.kernel op_pool
.sync   auto
.dim    B0, 1                           ; y has B0 images of B1 x R pixels, with C channels
.dim    B1, 28
.dim    R, 28
.dim    C, 64
.dim    tile_rows, 28
.dim    tile_cols, 64
.dim    H, 56                           ; the images of x
.dim    W, 56
.dim    x_image, 0
.dim    x_line, 3584
.dim    x_pixel, 64
.dim    KH, 3
.dim    KW, 3
.dim    stride_h, 2
.dim    stride_w, 2
.dim    dilation_h, 1
.dim    dilation_w, 1
.dim    pad_top, 1
.dim    pad_left, 1
.in     x, X[(B0 - 1) * x_image + (H - 1) * x_line + (W - 1) * x_pixel + C]
.if REDUCTION == SUM
.in     counts, f32[B1, R]              ; what each pixel's sum is divided by
.buffer count_raw, ub, f32[MOST_ROWS]
.buffer spread, ub, f32[MOST_ROWS, 8]
.endif
.out    y, Y[B0 * B1 * R * C]
.equ    SPAN_W, (KW - 1) * dilation_w + 1
.equ    PITCH, align_up(tile_cols, 16)
.equ    TILES, B0 * B1 * ceil_div(R, tile_rows) * ceil_div(C, tile_cols)
.require stride_w * PITCH / 8 <= 255, "the stride along a row must be at most 127"
.require ((tile_rows - 1) * stride_w + SPAN_W) * PITCH <= TILE,
         "a row of the filter must cover at most 512 pixels, to fit in UB"
.require tile_rows <= MOST_ROWS && tile_cols <= 64, "a tile must fit in UB"
.blocks min(CORES, TILES)

.buffer raw, ub, X[TILE]
.buffer pixels, ub, f32[TILE]
.buffer totals, ub, f32[TILE]
.buffer out, ub, Y[TILE]
.reg    outer, inner, row, col, rows, cols, at

.for index, block_idx, TILES, BLOCKS
        locate_tile index
        with_reduction REDUCTION, pool_tile
.if REDUCTION == SUM
        copy_gm_to_ub count_raw, counts[inner, row], rows * 4
        vbrcb.f32 spread, count_raw, repeat=ceil_div(rows, 8)
        apply_per_row vdiv, totals, totals, spread, rows, cols, PITCH * 4
.endif
        deliver Y, y[((outer * B1 + inner) * R + row) * C + col], out, totals, rows, cols, C, PITCH
.endfor
        halt
.end
