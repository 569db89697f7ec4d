; Bilinear resize of an f16 image as two matmuls, V x image x H, with the weights made on the fly.
;
; Output o lies at p = (o + 0.5) * inputs / outputs - 0.5, held inside the image, and gives input i
; the weight max(0, 1 - |p - i|). V holds these weights for the rows, and H for the columns. Both
; are nearly all zeros, so an output tile visits only the band of the image that has any weight:
;
;     for each piece of the band's columns:
;         for each piece of the band's rows:    partial += V x image
;         sums += partial x H
;
; The vector unit makes the weights, and they reach the cube by the UB to L1 path of a coupled core.
.include "sync.inc"
.include "cube.inc"
.include "grid.inc"

.equ    TILE, 64                        ; the lanes of an f32 repeat

; The inputs from `start` to before `end` include all that `count` outputs from `first` give weight.
.macro band start, end, first, count, inputs, outputs
        mv      start, max(first * inputs / outputs - 1, 0)
        mv      end, min((first + count) * inputs / outputs + 2, inputs)
.endm

; V and MTE3: `weights1` gets a row for each of `count` outputs from `first`, and in it the weights
; of TILE inputs from `start`.
.macro make_weights first, count, start, inputs, outputs
.reg    t
        ; Positions are taken from `start`, in integers as far as possible, so that f32 is exact
        ; enough for any size of image: p - start = (t + 2 * inputs * step) / (2 * outputs).
        vmuls.f32 positions, steps, 1.0 * inputs / outputs
        pipe_barrier v
        cvt.f32.s64 t, (2 * first + 1) * inputs - (2 * start + 1) * outputs
        fdiv.f32 t, t, 2 * outputs
        vadds.f32 positions, positions, t
        pipe_barrier v
        cvt.f32.s64 t, -start
        vmaxs.f32 positions, positions, t
        pipe_barrier v
        cvt.f32.s64 t, inputs - 1 - start
        vmins.f32 positions, positions, t
        pipe_barrier v

        ; A repeat for each output: its position in every lane, against 0, 1, 2...
        vbrcb.f32 spread, positions, repeat=TILE / 8
        pipe_barrier v
        vsub.f32 tent, steps, spread, repeat=count, src0_rs=0, src1_bs=0, src1_rs=1
        pipe_barrier v
        vabs.f32 tent, tent, repeat=count
        pipe_barrier v
        vsubrelu.f32 tent, ones, tent, repeat=count, src0_rs=0
        pipe_barrier v
        wait_flag mte3, v, 0
        vconv.f16.f32 weights, tent, repeat=count
        pipe_barrier v

        ; A copy for each strip of 16 columns turns the rows into nz.
        handoff v, mte3
        wait_flag mte1, mte3, 0
.rept TILE / 16, i
        copy_ub_to_l1 weights1 + align_up(count, 16) * i * 32, weights[0, i * 16], 32,
                bursts=count, src_stride=TILE * 2
.endr
        set_flag mte3, v, 0
        handoff mte3, mte1
.endm

.kernel resize
.dim    H, 240
.dim    W, 320
.dim    OH, 360
.dim    OW, 480
.in     image, f16[H, W]
.out    resized, f16[OH, OW]
.require H > 0 && W > 0 && OH > 0 && OW > 0, "the images must not be empty"
.equ    TILES, ceil_div(OH, TILE) * ceil_div(OW, TILE)
.blocks min(CORES, TILES)
.const  counting, f32[TILE], iota
.buffer steps, ub, f32[TILE]            ; 0, 1, 2...
.buffer ones, ub, f32[TILE]
.buffer positions, ub, f32[TILE]
.buffer spread, ub, f32[TILE, 8]
.buffer tent, ub, f32[TILE, TILE]
.buffer weights, ub, f16[TILE, TILE]
.buffer weights1, l1, f16[TILE, TILE], layout=nz
.buffer image1, l1, f16[TILE, TILE], layout=nz
.buffer partial1, l1, f16[TILE, TILE], layout=nz
.buffer a0, l0a, f16[TILE, TILE]
.buffer b0, l0b, f16[TILE, TILE]
.buffer partial, l0c, f32[TILE, TILE]
.buffer sums, l0c, f32[TILE, TILE]
.reg    top, bottom, left, right        ; the output tile's band
.reg    height, width                   ; a piece of it
.reg    partial_started, sums_started

        copy_gm_to_ub steps, counting, sizeof(steps)
        vdup.f32 ones, 1.0
        handoff mte2, v
        prime_flags mte3, v, 1                          ; weights
        prime_flags mte1, mte3, 1                       ; weights1
        prime_flags mte1, mte2, 1                       ; image1
        prime_flags m, mte1, 1                          ; a0 and b0
        prime_flags fix, m, 1                           ; sums

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, OH, OW, TILE, TILE
        band    left, right, col, cols, W, OW
        band    top, bottom, row, rows, H, OH
        li      sums_started, 0
        wait_flag fix, m, 0

.for x, left, right, TILE
        mv      width, min(right - x, TILE)
        li      partial_started, 0

.for y, top, bottom, TILE
        mv      height, min(bottom - y, TILE)
        wait_flag mte1, mte2, 0
        load_tile f16, image1, image, y, x, height, width, W
        handoff mte2, mte1
        make_weights row, rows, y, H, OH
        wait_flag m, mte1, 0
        feed_a  f16, a0, weights1, rows, height
        feed_b  f16, b0, image1, height, width
        set_flag mte1, mte3, 0
        set_flag mte1, mte2, 0
        handoff mte1, m
        accumulate f16, partial, a0, b0, rows, height, width, partial_started
        set_flag m, mte1, 0
.endfor

        ; The first product returns to L1 as f16, to be A of the second. `partial` and `partial1`
        ; need no "free" flags: the handoffs around the ring M, FIX, MTE1, M already order them.
        handoff m, fix
        copy_l0c_to_l1.f16.f32 partial1, partial, rows, align_up(width, 16)
        handoff fix, mte1
        make_weights col, cols, x, W, OW
        wait_flag m, mte1, 0
        feed_a  f16, a0, partial1, rows, width
        feed_b_transposed f16, b0, weights1, width, cols
        set_flag mte1, mte3, 0
        handoff mte1, m
        accumulate f16, sums, a0, b0, rows, width, cols, sums_started
        set_flag m, mte1, 0
.endfor

        handoff m, fix
        store_tile f16, resized, sums, row, col, rows, cols, OW
        set_flag fix, m, 0
.endfor

        drain_flags mte3, v, 1
        drain_flags mte1, mte3, 1
        drain_flags mte1, mte2, 1
        drain_flags m, mte1, 1
        drain_flags fix, m, 1
        halt
.end
