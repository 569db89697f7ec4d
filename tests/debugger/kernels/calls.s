; Macros within macros, and a subroutine that calls another.
.macro twice r
        add     r, r, r
        nop
.endm
.macro scale r
.reg    spare
        li      spare, 3
        twice   r
        mul     r, r, spare
.endm

.kernel calls
.reg    value, turns, saved
        li      value, 1
        li      turns, 3
again:  scale   value
        call    outer
        print   "value {}", value
        sub     turns, turns, 1
        bnez    turns, again
        halt

outer:  mv      saved, ra
        call    inner
        mv      ra, saved
        ret
inner:  add     value, value, 1
        twice   value
        ret
.end
