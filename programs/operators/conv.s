; y = the convolution of x with w, plus bias, for images whose channels come last. It can add a
; residual, and then apply ReLU.
;
; A convolution is a matmul whose A has a row for each pixel of y, holding the pixels of x under the
; filter. load3d builds that matrix on the way from L1 to L0A, so it is never stored. A tile is a
; run of filters and a run of pixels: whole lines of y, or part of one. The patch of x under it
; comes to L1 tile_channels at a time.
;
; Each of the G groups is a convolution of its own. The host bundles narrow groups, such as those of
; a depthwise convolution, into wider ones whose other weights are zero.
.include "product.inc"

.default T, f16                         ; the type of x, w and the residual
.default Y, f16
.default RESIDUAL, 0
.default KH, 3
.default KW, 3
.default STRIDE_H, 1
.default STRIDE_W, 1
.default DILATION_H, 1
.default DILATION_W, 1
.equ    TAPS, KH * KW
.equ    SPAN_H, (KH - 1) * DILATION_H + 1               ; the pixels that the filter covers
.equ    SPAN_W, (KW - 1) * DILATION_W + 1
.equ    C0, 32 / sizeof(T)
.equ    PATCH, 5120                     ; the datablocks in a slot of L1

; Along one axis, turns `count` pixels of y from `start` into the `size` pixels of x that they look
; at, with `before` and `after` pixels of padding. `size` is 0 or less if they see only padding.
.macro locate_span start, size, before, after, count, stride, span, pad, limit
        mv      start, start * stride - pad
        mv      after, start + (count - 1) * stride + span
        mv      before, max(-start, 0)
        mv      start, start + before
        mv      size, min(after, limit) - start
        mv      after, after - start - size
.endm

; Finds the tile's filters and pixels, and the patch under it.
.macro locate_tile index
.equ    FILTER_TILES, ceil_div(F, tile_cols)
.equ    ACROSS, ceil_div(OW, tile_w)
.equ    DOWN, ceil_div(OH, tile_h)
.reg    rest, filter, group, line, lines, pixel, pixels
        mv      filter, index % FILTER_TILES * tile_cols
        mv      cols, min(F - filter, tile_cols)
        mv      group, index / FILTER_TILES % G
        mv      rest, index / (FILTER_TILES * G)
        mv      pixel, rest % ACROSS * tile_w
        mv      pixels, min(OW - pixel, tile_w)
        mv      line, rest / ACROSS % DOWN * tile_h
        mv      lines, min(OH - line, tile_h)
        mv      rest, rest / (ACROSS * DOWN)            ; the image
        mv      rows, lines * pixels
        mv      w_at, group * (W_DEPTH * F_PITCH) + filter * C0
        mv      y_at, ((rest * OH + line) * OW + pixel) * (G * F) + group * F + filter
        load_bias bias[group, filter]
        locate_span line, height, top, bottom, lines, STRIDE_H, SPAN_H, pad_top, H
        locate_span pixel, width, left, right, pixels, STRIDE_W, SPAN_W, pad_left, W
        mv      x_at, rest * x_image + line * x_line + pixel * x_pixel + group * C

        ; load3d needs a pixel to read, so a patch of only padding is made of zeros in L1.
.if height <= 0 || width <= 0
        li      x_at, -1
        mv      height, (lines - 1) * STRIDE_H + SPAN_H
        mv      width, (pixels - 1) * STRIDE_W + SPAN_W
        li      top, 0
        li      bottom, 0
        li      left, 0
        li      right, 0
.endif
.endm

; The patch's channels from `channel` go to L1, as [channels / C0, height, width, C0].
.macro load_patch channel
.reg    channels
        mv      channels, min(C - channel, tile_channels)
.if x_at < 0
        fill_l1.T patches[patch_slot], 0.0, ceil_div(channels, C0) * height * width * 32
.elif width * x_pixel == x_line
        copy_nd_to_nz.T patches[patch_slot], x[x_at + channel], height * width, channels,
                src_stride=x_pixel, dst_rows=height * width
.else
.for line, 0, height
        copy_nd_to_nz.T patches[patch_slot, line * width], x[x_at + line * x_line + channel],
                width, channels, src_stride=x_pixel, dst_rows=height * width
.endfor
.endif
.endm

.kernel op_conv
.sync   auto
.dim    B0, 1                           ; images
.dim    H, 56                           ; of x
.dim    W, 56
.dim    OH, 56                          ; of y
.dim    OW, 56
.dim    G, 1
.dim    C, 64                           ; the channels of a group
.dim    F, 64                           ; the filters of a group
.dim    padded_channels, 64             ; C rounded up to 4, to 8, or to whole datablocks
.dim    x_image, 0
.dim    x_line, 3584
.dim    x_pixel, 64
.dim    pad_top, 1
.dim    pad_left, 1
.dim    relu, 0
.dim    tile_h, 3
.dim    tile_w, 56
.dim    tile_cols, 64
.dim    tile_channels, 64
.dim    tile_depth, 64
.equ    F_PITCH, align_up(F, 16)
.equ    W_DEPTH, align_up(TAPS * padded_channels, C0)
.in     x, T[(B0 - 1) * x_image + (H - 1) * x_line + (W - 1) * x_pixel + G * C]
.in     w, T[G * W_DEPTH * F_PITCH]     ; packed, its rows in the order of load3d's columns
.in     bias, f32[G, F_PITCH]
.if RESIDUAL
.in     residual, T[B0 * OH * OW * G * F]
.in     identity, T[MOST_COLS * MOST_COLS]              ; packed
.endif
.out    y, Y[B0 * OH * OW * G * F]
.equ    PATCH_PIXELS, ((tile_h - 1) * STRIDE_H + SPAN_H) * ((tile_w - 1) * STRIDE_W + SPAN_W)
.equ    PAD_BOTTOM, (OH - 1) * STRIDE_H + SPAN_H - pad_top - H
.equ    PAD_RIGHT, (OW - 1) * STRIDE_W + SPAN_W - pad_left - W
.equ    TILES, B0 * ceil_div(OH, tile_h) * ceil_div(OW, tile_w) * G * ceil_div(F, tile_cols)
.require PATCH_PIXELS * ceil_div(tile_channels, C0) <= PATCH,
         "the dilated filter must cover at most 5,120 pixels, to fit in L1"
.require TAPS * tile_channels <= 65535, "the filter must have at most 4,095 taps"
.require max(max(pad_top, PAD_BOTTOM), max(pad_left, PAD_RIGHT)) <= 255,
         "the padding must be at most 255 pixels"
.require max(max(x_pixel, F_PITCH), G * F) <= 65535, "a pixel must have at most 65,535 channels"
.require tile_h == 1 || tile_w == OW, "a tile must be whole lines, or part of one"
.blocks min(CORES, TILES)

        cube_buffers
.buffer patches, l1, T[2, PATCH, C0]
.reg    rows, cols, x_at, w_at, y_at, height, width, top, bottom, left, right
.reg    slot, sum_slot, patch_slot, started

.for index, block_idx, TILES, BLOCKS
        locate_tile index
.for chunk, 0, ceil_div(C, tile_channels)
.reg    channels, depth
        load_patch chunk * tile_channels
        mv      channels, min(padded_channels - chunk * tile_channels, tile_channels)
.for pos, 0, TAPS * channels, tile_depth
        mv      depth, min(TAPS * channels - pos, tile_depth)
        load3d_a.T a0[slot], patches[patch_slot], height, width, channels, rows, depth,
                k_start=pos, kh=KH, kw=KW, stride_h=STRIDE_H, stride_w=STRIDE_W,
                dilation_h=DILATION_H, dilation_w=DILATION_W,
                pad_top=top, pad_bottom=bottom, pad_left=left, pad_right=right
        feed_rows_of_b w[w_at], F_PITCH, PACKED, 0, depth
        mv      w_at, w_at + depth * F_PITCH
        multiply rows, depth, biased=1
.endfor
        xor     patch_slot, patch_slot, 1
.endfor
.if RESIDUAL
        add_residual residual[y_at], G * F, identity, rows
.endif
        store_sums Y, y[y_at], G * F, rows, relu
.endfor
        halt
.end
