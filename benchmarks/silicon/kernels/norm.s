; Group norm without weights: each row less its mean, over its deviation. Core c takes rows c,
; c + cores, ... A compiler chose the measured kernel's instructions, so these are a guess.
.default ROWS, 256
.default COLS, 4096                 ; a multiple of 16

.kernel norm
.in     x, f16[ROWS, COLS]
.out    y, f16[ROWS, COLS]
.blocks min(CORES, ROWS)
.buffer loaded, ub, f16[2, COLS]
.buffer narrow, ub, f16[2, COLS]
.buffer wide, ub, f32[COLS]
.buffer work, ub, f32[COLS]
.buffer total, ub, f32[8]
.buffer one, ub, f32[8]
.reg    row, step, slot, at, left, half, value

; Sums a row by halving it into `work`, and leaves the sum in `total`.
.macro sum src
        vadd.f32 work, src, src + COLS * 2, count=COLS / 2
        pipe_barrier v
        li      left, COLS / 2
halve:  ceil_div half, left, 16
        mul     half, half, 8
        sub     left, left, half
        madd    at, half, 4, work
        vadd.f32 work, work, at, count=left
        pipe_barrier v
        mv      left, half
        bgt     left, 64, halve
        vcadd.f32 total, work, count=left
        pipe_barrier v
.endm

.macro read_total
        set_flag  v, s, 0
        wait_flag v, s, 0
        ld.f32  value, total
.endm

        getspr  row, block_idx
        getspr  step, block_num
.rept 2, i
        set_flag v, mte2, i
        set_flag mte3, v, i
.endr
        vdup.f32 one, 1.0, count=1
next:   ldarg   at, x
        madd    at, row, COLS * 2, at
        wait_flag v, mte2, slot
        copy_gm_to_ub loaded[slot], at, COLS * 2
        set_flag  mte2, v, slot
        wait_flag mte2, v, slot
        vconv.f32.f16 wide, loaded[slot], count=COLS
        pipe_barrier v
        set_flag v, mte2, slot
        sum     wide
        vmuls.f32 total, total, -1.0 / COLS, count=1
        read_total
        vadds.f32 wide, wide, value, count=COLS
        pipe_barrier v
        vmul.f32 work, wide, wide, count=COLS
        pipe_barrier v
        sum     work
        vmuls.f32 total, total, 1.0 / COLS, count=1
        pipe_barrier v
        vadds.f32 total, total, 1e-5, count=1
        pipe_barrier v
        vsqrt.f32 total, total, count=1
        pipe_barrier v
        vdiv.f32 total, one, total, count=1
        read_total
        vmuls.f32 wide, wide, value, count=COLS
        pipe_barrier v
        wait_flag mte3, v, slot
        vconv.f16.f32 narrow[slot], wide, count=COLS
        pipe_barrier v
        set_flag  v, mte3, slot
        wait_flag v, mte3, slot
        ldarg   at, y
        madd    at, row, COLS * 2, at
        copy_ub_to_gm at, narrow[slot], COLS * 2
        set_flag mte3, v, slot
        xor     slot, slot, 1
        add     row, row, step
        blt     row, ROWS, next
.rept 2, i
        wait_flag v, mte2, i
        wait_flag mte3, v, i
.endr
        halt
.end
