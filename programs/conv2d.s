; 2-D convolution of f16 images on the cube, through load3d, with stride, padding and dilation.
;
; x is [batch, height, width, channels], w is [filters, height, width, channels], and y is laid out
; like x. A convolution is a matmul whose A has a row for each output pixel, holding the input
; pixels under the filter. load3d builds pieces of that matrix on the way from L1 to L0A, so it is
; never stored, and the padding costs nothing.
;
; A tile is a rectangle of output pixels and a run of filters. Its channels pass through L1 in
; chunks: the patch of x under the tile, and the matching weights. Each chunk passes through L0 in
; steps. L1, L0A and L0B are double-buffered, and so is L0C when there are few filters.
.include "sync.inc"
.include "cube.inc"

.equ    TILE_M, 256                     ; output pixels
.equ    TILE_N, 128                     ; filters
.equ    TILE_K, 64
.equ    HALF, TILE_M * TILE_N * 4 / 2   ; bytes of L0C
.equ    PATCH_BLOCKS, 3072              ; a slot of L1, in datablocks of 16 channels
.equ    WEIGHT_BLOCKS, 5120

; The input pixels along one axis that `count` outputs from `first` look at. `size` of them are in
; the image, and `before` and `after` are padding.
.macro cover size, before, after, first, count, span, pad, limit
        mv      before, max(pad - first * stride, 0)
        mv      after, max((first + count - 1) * stride + span - pad - limit, 0)
        mv      size, (count - 1) * stride + span - before - after
.endm

; Tiles are numbered by image, then by row, then by column, then by filter.
.macro locate_tile tile
        mv      image, tile / (DOWN * ACROSS * RUNS)
        mv      out_row, tile / (ACROSS * RUNS) % DOWN * TILE_H
        mv      out_col, tile / RUNS % ACROSS * TILE_W
        mv      filter, tile % RUNS * TILE_F
        mv      out_h, min(OH - out_row, TILE_H)
        mv      out_w, min(OW - out_col, TILE_W)
        mv      filters, min(F - filter, TILE_F)
        cover   height, top, bottom, out_row, out_h, SPAN_H, pad_h, H
        cover   width, left, right, out_col, out_w, SPAN_W, pad_w, W
.endm

; MTE2: the patch goes to L1 a row at a time, as [channels / 16, height, width, 16].
.macro load_patch channel
.for r, 0, height
        copy_nd_to_nz.f16 patches[l1_slot, r * width],
                x[image, out_row * stride - pad_h + top, out_col * stride - pad_w + left, channel] \
                        + r * W * C * 2,
                width, channels, src_stride=C, dst_rows=height * width
.endfor
.endm

; MTE2: the weights go to L1 a tap at a time, as [channels / 16, taps, filters, 16]. That is the
; order of load3d's columns, and already the layout of L0B.
.macro load_weights channel
.for tap, 0, TAPS
        copy_nd_to_nz.f16 weights[l1_slot, tap * align_up(filters, 16)], w[filter, 0, tap, channel],
                filters, channels, src_stride=TAPS * C, dst_rows=TAPS * align_up(filters, 16)
.endfor
.endm

; MTE1 and M: add the chunk in L1 to the sums, TILE_K columns of the patch matrix at a time.
; copy_nd_to_nz has filled the channels up to a multiple of 16 with zeros.
.macro multiply_chunk
.for pos, 0, TAPS * align_up(channels, 16), TILE_K
.reg    depth
        mv      depth, min(TAPS * align_up(channels, 16) - pos, TILE_K)
        wait_flag m, mte1, slot
        load3d_a.f16 a0[slot], patches[l1_slot], height, width, align_up(channels, 16),
                out_h * out_w, depth, k_start=pos, kh=KH, kw=KW, stride_h=stride, stride_w=stride,
                dilation_h=dilation, dilation_w=dilation,
                pad_top=top, pad_bottom=bottom, pad_left=left, pad_right=right
        feed_b_transposed f16, b0[slot], weights[l1_slot, pos * ceil_div(filters, 16)], depth, filters
        handoff mte1, m, slot
        accumulate f16, sums + sum_slot * HALF, a0[slot], b0[slot],
                out_h * out_w, depth, filters, started
        set_flag m, mte1, slot
        next_slot slot
.endfor
.endm

; FIX: the sums go to y, a row of pixels at a time.
.macro store_outputs
.for r, 0, out_h
        copy_l0c_to_gm.f32.f32 y[image, out_row + r, out_col, filter],
                sums[r * out_w, 0] + sum_slot * HALF, out_w, filters,
                src_rows=align_up(out_h * out_w, 16), dst_stride=F
.endfor
.endm

.kernel conv2d
.dim    B, 1                            ; images
.dim    H, 56
.dim    W, 56
.dim    C, 64                           ; channels
.dim    F, 64                           ; filters
.dim    KH, 3
.dim    KW, 3
.scalar stride, s32, 1
.scalar dilation, s32, 1
.scalar pad_h, s32, 1
.scalar pad_w, s32, 1
.equ    TAPS, KH * KW
.equ    SPAN_H, dilation * (KH - 1) + 1                 ; the pixels that the filter covers
.equ    SPAN_W, dilation * (KW - 1) + 1
.require B * H * W * C > 0 && F * TAPS > 0, "x and w must not be empty"
.require stride >= 1 && stride <= 63, "stride must be in 1..63"
.require dilation >= 1 && dilation <= 255, "dilation must be in 1..255"
.require pad_h >= 0 && pad_h < min(SPAN_H, 256), "pad_h must be less than the filter's span"
.require pad_w >= 0 && pad_w < min(SPAN_W, 256), "pad_w must be less than the filter's span"
.require SPAN_H <= H + 2 * pad_h && SPAN_W <= W + 2 * pad_w,
         "the filter must fit in the padded image"
.require SPAN_H * SPAN_W <= PATCH_BLOCKS, "the dilated filter must cover at most 3072 pixels"
.require TAPS * 16 <= WEIGHT_BLOCKS, "a filter must have at most 320 taps"
.require TAPS * C <= 65535, "a filter must have at most 65535 weights"
.equ    OH, (H + 2 * pad_h - SPAN_H) / stride + 1
.equ    OW, (W + 2 * pad_w - SPAN_W) / stride + 1
.in     x, f16[B, H, W, C]
.in     w, f16[F, KH, KW, C]
.out    y, f32[B, OH, OW, F]

; The host sizes the tile: as wide, then as tall, then as many channels as the buffers allow.
.equ    TILE_W, min(min(OW, TILE_M), (PATCH_BLOCKS / SPAN_H - SPAN_W) / stride + 1)
.equ    PATCH_W, (TILE_W - 1) * stride + SPAN_W
.equ    TILE_H, min(min(OH, TILE_M / TILE_W), (PATCH_BLOCKS / PATCH_W - SPAN_H) / stride + 1)
.equ    PATCH_H, (TILE_H - 1) * stride + SPAN_H
.equ    TILE_F, min(min(align_up(F, 16), TILE_N), WEIGHT_BLOCKS / TAPS / 16 * 16)
.equ    CHUNK, 16 * min(PATCH_BLOCKS / (PATCH_H * PATCH_W), WEIGHT_BLOCKS / (TAPS * TILE_F))
.equ    DOWN, ceil_div(OH, TILE_H)
.equ    ACROSS, ceil_div(OW, TILE_W)
.equ    RUNS, ceil_div(F, TILE_F)
.equ    TILES, B * DOWN * ACROSS * RUNS
.blocks min(CORES, TILES)

.buffer patches, l1, f16[2, PATCH_BLOCKS, 16]
.buffer weights, l1, f16[2, WEIGHT_BLOCKS, 16]
.buffer a0, l0a, f16[2, TILE_M, TILE_K]
.buffer b0, l0b, f16[2, TILE_K, TILE_N]
.buffer sums, l0c, f32[TILE_M, TILE_N]                  ; two slots, if a tile needs only half
.reg    image, out_row, out_col, out_h, out_w, filter, filters          ; the tile
.reg    height, width, top, bottom, left, right                         ; its patch
.reg    channels, started, slot, l1_slot, sum_slot

        prime_flags mte1, mte2
        prime_flags m, mte1
        prime_flags fix, m

.for tile, block_idx, TILES, BLOCKS
        locate_tile tile
        li      started, 0
        wait_flag fix, m, sum_slot

.for channel, 0, C, CHUNK
        mv      channels, min(C - channel, CHUNK)
        wait_flag mte1, mte2, l1_slot
        load_patch channel
  ; If every tile uses the same weights, they stay in L1 once both slots have them.
  .if C > CHUNK || RUNS > 1 || tile < 2 * BLOCKS
        load_weights channel
  .endif
        handoff mte2, mte1, l1_slot
        multiply_chunk
        set_flag mte1, mte2, l1_slot
        next_slot l1_slot
.endfor

        handoff m, fix, sum_slot
        store_outputs
        set_flag fix, m, sum_slot
        xor     sum_slot, sum_slot, TILE_F <= TILE_N / 2
.endfor

        drain_flags mte1, mte2
        drain_flags m, mte1
        drain_flags fix, m
        halt
.end
