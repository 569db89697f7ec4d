; A macro's own names never capture the caller's, and its registers are free again after it.
.macro inner value
.reg t
    add t, bias, value
.endm
.macro outer step
.reg t, bias
.equ N, 7
.buffer scratch, ub, f16[16]
loop: step t
    ld.u8 bias, scratch + N
    bnez t, loop
.endm
.macro declare name, size
.buffer name, ub, u8[size]
.endm
.kernel k
.reg bias
.equ N, 1
    outer inner     ; => add x8, x3, x6 | ld.u8 x7, outer_scratch + 7 | bnez x6, outer_loop
    outer inner     ; => add x8, x3, x6 | ld.u8 x7, outer_scratch_2 + 7 | bnez x6, outer_loop_2
    inner N         ; => add x6, x3, 1
    declare mine, 8
    ld.u8 x4, mine  ; => ld.u8 x4, mine
    li late, 0      ; => li x5, 0
.reg late
.end
