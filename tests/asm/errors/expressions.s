.equ A, B + 1               ; error at A: A depends on itself
.equ B, A
.equ ZERO, 1 / 0            ; error at 1 / 0: division by zero
.kernel k
.dim n
    li x5, A + ZERO
    li x5, 1 << 64          ; error: must be in 0..63
    li x5, 1.5 % 2          ; error: % takes integers
    li x5, 010              ; error at 010: leading zero
    li x5, 0x1_0000_0000_0000_0000  ; error: does not fit 64 bits
    li x5, 1e999            ; error: does not fit 64 bits
    li x5, 0b12             ; error: is not a number
    li x5, cieldiv(1, 2)    ; error at cieldiv: did you mean ceil_div?
    li x5, min(1)           ; error: min takes 2 arguments
    li x5, (1 + 2           ; error: ')' is missing
    li x5, 1 +              ; error: something is missing
    li x5 1                 ; error at 1: a comma or an operator is missing
    li x5, ub_base          ; error: did you mean UB_BASE?
    ldarg x5, n / 0         ; error: division by zero
.assert n > 0               ; error: check dims and scalars with .require
.assert 1 > 2, "too small"  ; error at 1 > 2: too small
.end
