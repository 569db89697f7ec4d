; A 3 x 3 convolution with stride 1 and padding 1, in planes of 16 channels. Core c takes image
; c / PARTS and part c % PARTS of the filters, in tiles of 128 pixels by 256 filters.
.default IMAGES, 4
.default PARTS, 6
.default C, 128
.default H, 8
.default W, 48                      ; H * W is a multiple of 128
.default N, 1536                    ; a multiple of 256 * PARTS
.equ    PIXELS, 128
.equ    FILTERS, 256

.kernel conv
.in     x, f16[IMAGES, C / 16, H, W, 16]
.in     weights, f16[C / 16, 9, N, 16]
.out    y, f16[IMAGES, N / 16, H * W, 16]
.blocks IMAGES * PARTS
.buffer rows, l1, f16[2, 32768]
.buffer taps, l1, f16[2, 9, FILTERS, 16], at=128 * 1024
.buffer a0, l0a, f16[2, 256, 64]
.buffer b0, l0b, f16[2, 64, 256]
.buffer sums, l0c, f32[PIXELS, FILTERS]
.reg    image, first_filter, end_filter, filter, pixel, plane, slot, half, started
.reg    top, height, above, below, start, bytes, at, t

        getspr  t, block_idx
        div     image, t, PARTS
        rem     first_filter, t, PARTS
        mul     first_filter, first_filter, N / PARTS
        add     end_filter, first_filter, N / PARTS
.rept 2, i
        set_flag mte1, mte2, i
        set_flag m, mte1, i
.endr
        set_flag fix, m, 0

        ; The rows under the tile, and one above and below unless the padding stands in for it.
pixels: div     top, pixel, W
        rem     start, pixel, W
        add     height, pixel, PIXELS - 1
        div     height, height, W
        slt     above, top, 1
        slt     below, height, H - 1
        add     height, height, below
        xor     below, below, 1
        add     top, top, above
        sub     top, top, 1
        sub     height, height, top
        add     height, height, 1
        mul     bytes, height, W * 32
        mv      filter, first_filter
tile:   li      plane, 0
        li      started, 0
        wait_flag fix, m, 0

planes: wait_flag mte1, mte2, slot
        madd    t, image, C / 16, plane
        madd    t, t, H, top
        ldarg   at, x
        madd    at, t, W * 32, at
        copy_gm_to_l1 rows[slot], at, bytes
        madd    t, plane, 9 * N, filter
        ldarg   at, weights
        madd    at, t, 32, at
        copy_gm_to_l1 taps[slot], at, FILTERS * 32, bursts=9, src_stride=N * 32
        set_flag  mte2, mte1, slot
        wait_flag mte2, mte1, slot
.rept 3, i
        wait_flag m, mte1, half
        load3d_a.f16 a0[half], rows[slot], height, W, 16, PIXELS, 48, m_start=start, k_start=48 * i,
                     kh=3, kw=3, pad_top=above, pad_bottom=below, pad_left=1, pad_right=1
        load2d_b.f16 b0[half], taps[slot] + i * 3 * FILTERS * 32, repeat=3 * FILTERS / 16
        set_flag  mte1, m, half
        wait_flag mte1, m, half
        mmad.f16 sums, a0[half], b0[half], PIXELS, 48, FILTERS, acc=started
        set_flag m, mte1, half
        li      started, 1
        xor     half, half, 1
.endr
        set_flag mte1, mte2, slot
        xor     slot, slot, 1
        add     plane, plane, 1
        blt     plane, C / 16, planes

        set_flag  m, fix, 0
        wait_flag m, fix, 0
        madd    t, image, N, filter
        mul     t, t, H * W
        madd    t, pixel, 16, t
        ldarg   at, y
        madd    at, t, 2, at
        copy_l0c_to_gm.f16.f32 at, sums, PIXELS, FILTERS, layout=nz, dst_rows=H * W
        set_flag fix, m, 0
        add     filter, filter, FILTERS
        blt     filter, end_filter, tile
        add     pixel, pixel, PIXELS
        blt     pixel, H * W, pixels

        wait_flag fix, m, 0
.rept 2, i
        wait_flag mte1, mte2, i
        wait_flag m, mte1, i
.endr
        halt
.end
