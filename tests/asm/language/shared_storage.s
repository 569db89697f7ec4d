; A macro may declare a kernel's buffers, and kernels may share a table.
.const ramp, u32[8], iota
.macro buffers
.buffer tile, ub, f16[128]
.const ones, f16[16], 1
.endm
.kernel first
    buffers
    ld.u8 x5, tile      ; => ld.u8 x5, buffers_tile
    ldarg x5, ones      ; => ldarg x5, buffers_ones
    ldarg x5, ramp      ; => ldarg x5, ramp
.end
.kernel second
.reg ramp, tile
    buffers
    add tile, ramp, 1   ; => add x4, x3, 1
.end
