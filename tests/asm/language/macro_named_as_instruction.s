.macro add rd, a, b
    add rd, a, b + 1
.endm
.macro ld rd
    ld.s8 rd, sp - 1
.endm
.kernel k
    ld x5           ; => ld.s8 x5, sp - 1
    ld.u8 x5, x6    ; => ld.u8 x5, x6
    add x5, x5, 1   ; => add x5, x5, 2
.end
