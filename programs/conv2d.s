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
.equ    PATCH_BLOCKS, 3072              ; a slot of L1, in 32-byte blocks of 16 channels
.equ    WEIGHT_BLOCKS, 5120

; The input pixels along one axis that `count` outputs from `first` look at. `size` of them, from
; `start`, are in the image; `before` and `after` are padding.
.macro window start, size, before, after, first, count, span, pad, limit
.reg    end
        ldarg   t, stride
        ldarg   start, -pad
        madd    start, first, t, start
        ldarg   end, span - stride
        madd    end, count, t, end
        add     end, end, start
        sub     before, x0, start
        max     before, before, 0
        add     start, start, before
        ldarg   size, limit
        min     size, size, end
        sub     after, end, size
        sub     size, size, start
.endm

; Takes the last digit off `number`, which counts tiles of `step` along an axis of `total`.
.macro take_axis start, size, number, total, step
        ldarg   t, ceil_div(total, step)
        rem     start, number, t
        div     number, number, t
        tile_extent start, size, total, step
.endm

; Works out the tile and its patch from `index`. Pixels are numbered through the whole batch.
.macro locate_tile
.reg    image, out_row, out_col, row, col
        mv      image, index
        take_axis filter, filters, image, F, TILE_F
        take_axis out_col, out_w, image, OW, TILE_W
        take_axis out_row, out_h, image, OH, TILE_H
        mul     outputs, out_h, out_w
        window  row, height, top, bottom, out_row, out_h, SPAN_H, pad_h, H
        window  col, width, left_pad, right_pad, out_col, out_w, SPAN_W, pad_w, W
        pixel_number corner, image, row, col, H, W
        pixel_number first_output, image, out_row, out_col, OH, OW
.endm

.macro pixel_number rd, image, row, col, image_h, image_w
        ldarg   t, image_h
        madd    rd, image, t, row
        ldarg   t, image_w
        madd    rd, rd, t, col
.endm

; MTE2: the patch goes to L1 a row at a time, as [channels / 16, height, width, 16].
.macro load_patch
.reg    from, to, pixels, channels_in_x, left
        ldarg   channels_in_x, C
        address_of from, f16, x, corner, channel, C
        mul     pixels, height, width
        mul     to, l1_slot, PATCH_BLOCKS
        mv      left, height
next:   copy_nd_to_nz.f16 patches + to * 32, from, width, channels,
                src_stride=channels_in_x, dst_rows=pixels
        ldarg   t, W * C * 2
        add     from, from, t
        add     to, to, width
        sub     left, left, 1
        bnez    left, next
.endm

; MTE2: the weights go to L1 a tap at a time, as [channels / 16, taps, filters, 16]. That is the
; order of load3d's columns, and already the layout of L0B.
.macro load_weights
.reg    from, to, pitch, group, left
        address_of from, f16, w, filter, channel, TAPS * C
        round_up pitch, filters, 16
        ldarg   left, TAPS
        mul     group, left, pitch
        mul     to, l1_slot, WEIGHT_BLOCKS
next:   ldarg   t, TAPS * C
        copy_nd_to_nz.f16 weights + to * 32, from, filters, channels, src_stride=t, dst_rows=group
        ldarg   t, C * 2
        add     from, from, t
        add     to, to, pitch
        sub     left, left, 1
        bnez    left, next
.endm

; MTE1: columns `pos` to `pos + depth` of the patch matrix go to L0A.
.macro feed_patch pos, depth
.reg    filter_h, filter_w, gap
        ldarg   filter_h, KH
        ldarg   filter_w, KW
        ldarg   gap, dilation
        ldarg   t, stride
        load3d_a.f16 a0[slot], patches[l1_slot], height, width, channels, outputs, depth,
                k_start=pos, kh=filter_h, kw=filter_w, stride_h=t, stride_w=t,
                dilation_h=gap, dilation_w=gap,
                pad_top=top, pad_bottom=bottom, pad_left=left_pad, pad_right=right_pad
.endm

; MTE1 and M: add the chunk in L1 to the sums, TILE_K columns at a time.
.macro multiply_chunk
.reg    pos, depth
        round_up channels, channels, 16                 ; copy_nd_to_nz has added the zeros
        li      pos, 0
step:   ldarg   depth, TAPS
        mul     depth, depth, channels
        sub     depth, depth, pos
        beqz    depth, done
        min     depth, depth, TILE_K
        wait_flag m, mte1, slot
        feed_patch pos, depth
        ceil_div t, filters, 16
        mul     t, t, pos
        madd    t, l1_slot, WEIGHT_BLOCKS, t
        feed_b_transposed f16, b0[slot], weights + t * 32, depth, filters
        handoff mte1, m, slot
        accumulate f16, sums + sum_slot * HALF, a0[slot], b0[slot],
                outputs, depth, filters, started
        set_flag m, mte1, slot
        next_slot slot
        add     pos, pos, depth
        j       step
done:
.endm

; FIX: the sums go to y, a row of pixels at a time.
.macro store_outputs
.reg    to, from, pitch, left
        address_of to, f32, y, first_output, filter, F
        mul     from, sum_slot, HALF
        round_up pitch, outputs, 16
        mv      left, out_h
next:   ldarg   t, F
        copy_l0c_to_gm.f32.f32 to, sums + from, out_w, filters, src_rows=pitch, dst_stride=t
        ldarg   t, OW * F * 4
        add     to, to, t
        madd    from, out_w, 64, from
        sub     left, left, 1
        bnez    left, next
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
.equ    TILES, B * ceil_div(OH, TILE_H) * ceil_div(OW, TILE_W) * ceil_div(F, TILE_F)
.blocks min(CORES, TILES)

.buffer patches, l1, f16[2, PATCH_BLOCKS, 16]
.buffer weights, l1, f16[2, WEIGHT_BLOCKS, 16]
.buffer a0, l0a, f16[2, TILE_M, TILE_K]
.buffer b0, l0b, f16[2, TILE_K, TILE_N]
.buffer sums, l0c, f32[TILE_M, TILE_N]                  ; two slots, if a tile needs only half
.reg    index, first_output, out_h, out_w, outputs, filter, filters     ; the tile
.reg    corner, height, width, top, bottom, left_pad, right_pad         ; its patch
.reg    channel, channels                                               ; the chunk
.reg    weight_loads, started, slot, l1_slot, sum_slot, t

        prime_flags mte1, mte2
        prime_flags m, mte1
        prime_flags fix, m
        ; If every tile uses the same weights, they stay in L1 once both slots have them.
        ldarg   weight_loads, C <= CHUNK && F <= TILE_F ? 2 : -1
        getspr  index, block_idx

tile:   ldarg   t, TILES
        bge     index, t, done
        locate_tile
        li      channel, 0
        li      started, 0
        wait_flag fix, m, sum_slot

chunk:  ldarg   channels, C
        sub     channels, channels, channel
        ldarg   t, CHUNK
        min     channels, channels, t
        wait_flag mte1, mte2, l1_slot
        load_patch
        beqz    weight_loads, loaded
        sub     weight_loads, weight_loads, 1
        load_weights
loaded: handoff mte2, mte1, l1_slot
        multiply_chunk
        set_flag mte1, mte2, l1_slot
        next_slot l1_slot
        add     channel, channel, channels
        ldarg   t, C
        blt     channel, t, chunk

        handoff m, fix, sum_slot
        store_outputs
        set_flag fix, m, sum_slot
        ldarg   t, TILE_F <= TILE_N / 2
        xor     sum_slot, sum_slot, t
        getspr  t, block_num
        add     index, index, t
        j       tile

done:   drain_flags mte1, mte2
        drain_flags m, mte1
        drain_flags fix, m
        halt
.end
