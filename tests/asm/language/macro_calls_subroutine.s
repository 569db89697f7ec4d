; The subroutine's macro must not take the register of the macro that called it.
.macro count_down
.reg left
again: call work
    bnez left, again
.endm
.macro scribble
.reg t
    li t, 0
.endm
.kernel k
    count_down      ; => call work | bnez x3, count_down_again
work: scribble      ; => li x4, 0
.end
