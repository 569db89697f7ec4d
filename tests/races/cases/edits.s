; Where the halves of a fix can go.

; case: the set goes early when its pipe has other work
        copy_gm_to_ub xs, px, 256
        copy_gm_to_ub ys, px, 256
        vabs.f32 xs, xs                 ; finding: race `set_flag mte2, v, 0` after line 17

; case: a back edge needs priming if the set goes early
again:
        copy_gm_to_ub xs, px, 256       ; finding: race prime the flag with a set after line
        handoff mte2, v
        vabs.f32 ys, xs
        vabs.f32 ys, ys
        add     i, i, 1
        blt     i, 3, again

; case: each slot gets an id
again:  and     slot, i, 1
        copy_gm_to_ub xs[slot], px, 256 ; finding: race `wait_flag v, mte2, slot` before line 18
        handoff mte2, v
        vabs.f32 ys[slot], xs[slot]
        add     i, i, 1
        blt     i, 6, again

; case: the label is on the line of the access
again:  copy_gm_to_ub xs, px, 256       ; finding: race before line 21
        handoff mte2, v
        vabs.f32 ys, xs
        add     i, i, 1
        blt     i, 3, again

; case: the loop leaves from its middle, straight to a halt
again:  add     i, i, 1
        copy_gm_to_ub xs, px, 256       ; finding: race
        handoff mte2, v
        beq     i, 3, done
        vabs.f32 ys, xs
        j       again
done:   halt

; case: the loop tests at its top
again:  beq     i, 3, done
        copy_gm_to_ub xs, px, 256       ; finding: race prime the flag
        handoff mte2, v
        vabs.f32 ys, xs
        vabs.f32 ys, ys
        add     i, i, 1
        j       again
done:
        nop

; case: a branch skips one of the accesses
again:  and     t, i, 1
        bnez    t, odd
        copy_gm_to_ub xs, px, 256
        copy_gm_to_ub ys, px, 256
odd:    nop
        vabs.f32 xs, xs                 ; finding: race
        add     i, i, 1
        blt     i, 4, again

; case: the wait goes before an inner loop
        copy_gm_to_ub xs, px, 256
again:
        vabs.f32 ys, xs                 ; finding: race before line 18
        add     i, i, 1
        blt     i, 4, again

; case: in a .rept
.rept 3
        copy_gm_to_ub xs, px, 256
        vabs.f32 ys, xs                 ; finding: race
.endr

; case: both in one of the user's macros
.macro stage buffer
        copy_gm_to_ub buffer, px, 256
        vabs.f32 buffer, buffer
.endm
        stage   xs                      ; finding: race before line 19

; case: one in a macro
.macro fetch buffer
        beqz    px, out
        copy_gm_to_ub buffer, px, 256
out:
.endm
        fetch   xs
last:   vabs.f32 ys, xs                 ; finding: race

; case: in a subroutine
        call    fetch
        vabs.f32 ys, xs
        call    fetch
        halt
fetch:  copy_gm_to_ub xs, px, 256       ; finding: race
        handoff mte2, v
        ret

; case: a statement of several lines
        copy_gm_to_ub xs, px,           ; goes on
                256
        beqz    i, last
last:   vabs.f32 ys, xs                 ; finding: race

; case: an id that is taken is not offered
        set_flag mte2, v, 0
        li      t, 7
        set_flag mte2, v, t
        copy_gm_to_ub xs, px, 256
        vabs.f32 ys, xs                 ; finding: race `set_flag mte2, v, 1`
        wait_flag mte2, v, 0
        wait_flag mte2, v, t

; case: no id is free
.rept 8, id
        handoff mte2, v, id
.endr
        copy_gm_to_ub xs, px, 256
        vabs.f32 ys, xs                 ; finding: race `pipe_barrier all`

; case: rows that are used once need no flag back
again:  copy_gm_to_ub xs[i], px, 256
        vabs.f32 ys[i], xs[i]           ; finding: race and then `wait_flag mte2, v, 0` before line 18
        add     i, i, 1
        blt     i, 2, again

; case: more pairs of instructions than a run keeps findings
.rept 300
        copy_gm_to_ub xs, px, 256
        vabs.f32 ys, xs                 ; finding: race
.endr
