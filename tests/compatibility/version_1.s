; The source of version_1.elf, which must never be assembled again: it pins format version 1.
.macro handoff from, to
        set_flag  from, to, 0
        wait_flag from, to, 0
.endm

.kernel scale_and_ramp
.dim    n, 64
.scalar gain, f32, 2.0
.in     x, f32[n]
.out    y, f32[n]
.const  ramp, f32[64], iota
.require n <= 64, "x must fit one repeat"
.blocks 1
.buffer rows, ub, f32[2, 64]
.reg    ptr, lanes, factor

        ldarg   lanes, n
        bnez    lanes, start
        trap    "x is empty"
start:  ldarg   factor, gain
        ldarg   ptr, x
        copy_gm_to_ub rows[0], ptr, lanes * 4
        ldarg   ptr, ramp
        copy_gm_to_ub rows[1], ptr, sizeof(ramp)
        handoff mte2, v
        vaxpy.f32 rows[1], rows[0], factor, count=lanes
        handoff v, mte3
        ldarg   ptr, y
        copy_ub_to_gm ptr, rows[1], lanes * 4
        print   "{} lanes", lanes
        halt
.end
