.kernel k
.dim n, -1                  ; error: the default is -1
.dim n                      ; error: n is already defined
.dim BLOCKS                 ; error: already has a meaning at launch
.scalar s, u8, 300          ; error: does not fit u8
.in x, f16                  ; error: expected a type with dims
.in y, f16[-1]              ; error: cannot be negative
.in z, f16[m]               ; error at m: m is not defined
.out w                      ; error: .out is missing type
.blocks BLOCKS              ; error: cannot depend on BLOCKS
.blocks 2                   ; error: .blocks is already defined
.buffer a, gm, f16[4]       ; error at gm: must be ub, l1, l0a, l0b, l0c, bt or fb
.buffer b, ub, f16[n]       ; error at n: must be a constant
.buffer c, ub, f16[0]       ; error: the dim is 0
.buffer d, l1, f16[16, 16], layout=zN   ; error at zN: layout=nz
.buffer e, l1, f16[16, 16], layout=nZ   ; error at nZ: layout=zn
.buffer f, l1, f16[16], layout=nz       ; error: needs two dims
.buffer g, l0a, f16[16, 16], at=32      ; error at 32: multiple of 512
.buffer h, ub, f32[8192, 8192]          ; error: larger than 64 MiB
.buffer early, ub, u8[sizeof(late)]     ; error at early: must be declared after it
.buffer late, ub, u8[4]
.const i, s8[3], 1, 2       ; error: has 3 elements, but 2 values
.const j, u8[300], iota     ; error: 256 does not fit u8
.const l, u8[1], n          ; error: must be a constant
.reg sp                     ; error: sp is a register
.reg r=5                    ; error: expected a register
.equ R, x5                  ; error: name a register with .reg
.entry cube                 ; error: needs the other .entry too
.end
.kernel k                   ; error: the kernel k is already defined
.end
