; Every declaration, for the round trips through the binary and its disassembly.
.kernel mixed
.dim    n
.dim    rows, 4
.scalar eps, f32, 1e-5
.scalar floor, f16, -inf
.scalar shift, s8
.in     x, f16[rows, n]
.inout  y, u8[ceil_div(n, 8)]
.out    z, f32[n > 4 ? n : -n * -1]
.workspace partial, f32[BLOCKS, 8]
.const  ramp, u32[64], iota * 4
.const  taps, f16[2, 2], 0.1, -2, nan, inf
.require n % 8 == 0 && !shift, "n must be \"whole\" 字节\x07"
.require rows < 100
.blocks min(rows, CORES)
.buffer xs, ub, f16[10]
.buffer alias, ub, u8[64], at=xs
.buffer flat, l0a, f16[256]
.buffer plain, l0c, f32[3, 3], layout=nd, at=2048
.reg    p, q=x9
.entry cube
    ldarg p, eps                        ; => ldarg x3, eps
    ldarg q, taps                       ; => ldarg x9, taps
    ldarg q, (n + shift) * ~BLOCKS      ; => ldarg x9, (n + shift) * ~BLOCKS
    halt
.entry vector
    halt
.end
