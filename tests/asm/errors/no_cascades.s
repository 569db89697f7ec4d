; A statement that fails has one error: the uses of what it would have declared have none.
.macro broken a b           ; error: a comma or an operator is missing
    nop
.endm
.kernel k
.bufer xs, ub, f16[128]     ; error: did you mean .buffer?
.buffer ys, ub, f16[128     ; error: ']' is missing
.buffer zs, ub, f16[SIZE]   ; error: SIZE is not defined
.buffer ws, ub, f16[128]
.reg a b, c                 ; error: a comma or an operator is missing
.if UNKNOWN                 ; error: what .if uses must be defined above it
.equ CHOSEN, 1
.endif
top: vadd.f16 xs, ys, zs, ) ; error: unexpected ')'
    vadd.f16 xs, ys, zs, count=CHOSEN
    vabs.f16 ws, ws
    add a, b, c
    broken 1, 2
    add x5, x5, 1,          ; error: stray comma
    j top
.end
