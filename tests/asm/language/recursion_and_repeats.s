.macro sum n, total=0
.if n == 0
    li x5, total
.else
    sum n - 1, total + n
.endif
.endm
.macro zero T
.if T == f16
    li x5, 16
.elif sizeof(T) == 4
    li x5, 32
.else
    li x5, 0
.endif
.endm
.default TYPE, f32
.kernel k
    sum 63          ; => li x5, 2016
    zero f16        ; => li x5, 16
    zero TYPE       ; => li x5, 32
    zero s8         ; => li x5, 0
.rept 2, i
.rept i + 1, j
here: li x5, 10 * i + j     ; => li x5, 0 | li x5, 10 | li x5, 11
.endr
.endr
.rept 0
    never assembled
.endr
.end
