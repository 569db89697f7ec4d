.macro add rd, a, b
    add rd, a, b + 1
.endm
.kernel k
    add x5, x5, 1   ; => add x5, x5, 2
.end
