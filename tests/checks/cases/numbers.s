; The f16 buffer h starts as 1 to 128, and the f32 buffer f as -32 to 31. Both are outputs.
.kernel k
.sync   auto
.dim    n, 128
.scalar gain, f32, 1.5
.scalar half, f16, 0.5
.out    zh, f16[128]
.out    zf, f32[64]
.workspace kept, f32[64]
.const  up, f16[128], iota + 1
.const  signs, f32[64], iota - 32
.const  wild, f32[64], iota == 3 ? nan : iota == 4 ? inf : 1
.const  lengths, s32[8], 40
.buffer h, ub, f16[128]
.buffer g, ub, f16[128]
.buffer f, ub, f32[64]
.buffer e, ub, f32[64]
.buffer bits, ub, u8[32]
.reg    r, t
        copy_gm_to_ub h, up, 256
        copy_gm_to_ub f, signs, 256
; body
        copy_ub_to_gm zh, h, 256
        copy_ub_to_gm zf, f, 256
        halt
.end

; case: the root of a negative number
        vsqrt.f32 f, f                  ; finding: non-finite its operand is negative
        vadds.f32 f, f, 1.0
; case: a division by zero
        vdup.f32 e, 1.0
        vdiv.f32 f, e, f                ; finding: non-finite so zf[32] is inf
; case: inf becomes NaN on the way
        vexp.f16 h, h                   ; finding: non-finite vsub.f16 makes NaN from inf
        vsub.f16 h, h, h
; case: a conversion overflows
        vmuls.f32 f, f, 1e4
        vconv.f16.f32 h, f              ; finding: non-finite so zh[0] is -inf
; case: a written -inf times zero
        vdup.f32 e, -inf
        vmul.f32 f, f, e                ; finding: non-finite so zf[32] is NaN
; case: through a workspace
        vmuls.f16 g, h, 1000.0          ; finding: non-finite
        copy_ub_to_gm kept, g, 256
        copy_gm_to_ub h, kept, 256
; case: in the scalar unit, and then as an operand
        li.f32  r, 1.0
        fdiv.f32 r, r, 0.0              ; finding: non-finite fdiv.f32 makes inf
        vadds.f32 f, f, r
; case: in the scalar unit, and then as a fill
        li.f32  r, -1.0
        fsqrt.f32 r, r                  ; finding: non-finite
        vdup.f32 f, r
; case: in the scalar unit, and then stored
        li.f32  r, 1e6
        cvt.f16.f32 r, r                ; finding: non-finite so zh[5] is inf
        st.f16  r, h[5]
; case: a running f16 sum overflows, and its reciprocal is finite
        vdup.f16 g, 0.0
.for i, 0, 5
        vmla.f16 g, h, h                ; finding: non-finite their sum passes 65504
.endfor
        vrsqrt.f16 g, g
        vmul.f16 h, h, g
; case: a negative f16 sum overflows, and goes through a register
        vmuls.f16 g, h, -100.0
        vcadd.f16 g, g                  ; finding: non-finite so zf[0] is 0
        ld.f16  r, g
        cvt.f32.f16 r, r
        li.f32  t, 1.0
        fdiv.f32 r, t, r
        vmuls.f32 f, f, r
; case: sums of datablocks overflow
        vmuls.f16 g, h, 100.0
        vcgadd.f16 g, g                 ; finding: non-finite
        vbrcb.f16 e, g
        vdiv.f16 h, h, e
; case: a sum into a register overflows
        vmuls.f16 g, h, 100.0
        vcsum.f16 g                     ; finding: non-finite
        getspr  r, sum
        vdup.f16 g, r
        vdiv.f16 h, h, g
; case: an atomic add overflows
        vdup.f16 h, 40000.0
        copy_ub_to_gm zh, h, 256
        pipe_barrier all
        copy_ub_to_gm.f16 zh, h, 256, atomic=add        ; finding: non-finite
        copy_ub_to_gm zf, f, 256
        halt

; case: silent: a sigmoid overflows harmlessly
        vexp.f16 h, h
        vadds.f16 h, h, 1.0
        vrec.f16 h, h
; case: silent: a polynomial overflows before a sigmoid
        vmul.f16 g, h, h
        vmla.f16 h, g, h
        vexp.f16 h, h
        vadds.f16 h, h, 1.0
        vrec.f16 h, h
; case: silent: a written -inf masks a softmax, and reaches the output of a log-softmax
        vdup.f16 g, -inf
        vadd.f16 h, h, g, count=16
        vadds.f16 h, h, -3.0
; case: silent: a mask of the lowest f16 overflows before exp
        vmuls.f16 h, h, -1.0
        vdup.f16 g, -65504.0
        vadd.f16 h, h, g
        vexp.f16 h, h
; case: silent: a sum is clamped
        vmuls.f16 h, h, 500.0
        vadd.f16 h, h, h
        vmins.f16 h, h, 6.0
; case: silent: the lanes that overflow are never stored
        vmuls.f16 g, h, 500.0
        vadd.f16 g, g, g
        vcopy.f16 h, g, count=64
; case: silent: a select drops the NaN
        vcmps.f32 bits, f, 0.0, ge
        vsqrt.f32 f, f
        vsels.f32 f, bits, f, 0.0
; case: silent: the NaN is overwritten
        vsqrt.f32 f, f
        vdup.f32 f, 0.0, count=32
; case: silent: NaN and inf came in
        copy_gm_to_ub e, wild, 256
        vadd.f32 f, f, e
        vmuls.f32 f, f, 2.0
; case: silent: a NaN stays in a workspace
        vsqrt.f32 e, f
        copy_ub_to_gm kept, e, 256
; case: silent: an inf is built from its bits
        vdup.u16 g, 0x7c00
        vor.u16 h, g, g

; case: a dim as a float
        ldarg   r, n
        vmuls.f32 f, f, r               ; finding: type-mismatch it holds the integer 128
; case: a dim as a float, through a move
        ldarg   r, n
        mv      t, r
        vdup.f16 h, t                   ; finding: type-mismatch cvt.f16.s64
; case: an f16 scalar as an f32
        ldarg   r, half
        vadds.f32 f, f, r               ; finding: type-mismatch it holds the f16 0.5
; case: the result of scalar arithmetic as an f16
        ldarg   r, gain
        fmul.f32 r, r, 2.0
        vmuls.f16 h, h, r               ; finding: type-mismatch this fmul.f32 gave r
; case: a quotient as an f16
        li.f32  r, 1.0
        fdiv.f32 r, r, 128.0
        vmuls.f16 h, h, r               ; finding: type-mismatch this fdiv.f32 gave r
; case: a dim in scalar arithmetic
        ldarg   r, n
        fsqrt.f32 r, r                  ; finding: type-mismatch
; case: a loaded length as a float
        ld.s32  r, lengths
        vmuls.f32 f, f, r               ; finding: type-mismatch the integer 40
; case: the second pass of a loop finds the register reused
        li.f32  r, 2.0
.for i, 0, 2
        vmuls.f32 f, f, r               ; finding: type-mismatch pass 2
        ldarg   r, n
.endfor
; case: silent: following each piece of advice
        ldarg   r, n
        cvt.f32.s64 r, r
        vmuls.f32 f, f, r
        li.f16  r, gain
        vmuls.f16 h, h, r
        vdup.f32 f, n
; case: silent: zero, bit patterns and a flipped sign
        ldarg   r, n - 128
        vadds.f32 f, f, r
        li      r, 0x3c00
        vmuls.f16 h, h, r
        ldarg   r, gain
        xor     r, r, 0x80000000
        vmuls.f32 f, f, r
        vdup.f16 g, 1e-6
        ld.u16  r, g
        vadds.f16 h, h, r
        ld.u32  r, f
        vadds.f32 f, f, r
; case: silent: the path with the integer is not taken
        ldarg   r, n
.if r > 0
        li.f32  r, 2.0
.endif
        vmuls.f32 f, f, r

; case: a constant becomes inf
        vmins.f16 h, h, 70000           ; finding: constant-range becomes inf in f16
; case: an epsilon becomes zero
        vadds.f16 h, h, 1e-12           ; finding: constant-range becomes 0 in f16
; case: a loaded constant
        li.f32  r, 1e40                 ; finding: constant-range
; case: a launch expression
        vmins.f16 h, h, n * 1000        ; finding: constant-range this value is 128000
; case: silent: the ends of the range
        vmins.f16 h, h, 65504.0
        vadds.f16 h, h, 6e-8
        vmaxs.f16 h, h, -inf
        vadds.f16 h, h, -0.0
