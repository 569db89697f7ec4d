; Races between the pipes of one core: why the flags that are there do not help.

; case: no flag
        copy_gm_to_ub xs, px, 256
        vabs.f32 ys, xs                 ; finding: race `set_flag mte2, v, 0`

; case: wrong direction
        copy_gm_to_ub xs, px, 256
        handoff v, mte2
        vabs.f32 ys, xs                 ; finding: race points the wrong way

; case: the wait is on another pipe
        copy_gm_to_ub xs, px, 256
        handoff mte2, mte3
        vabs.f32 ys, xs                 ; finding: race holds mte3, not v

; case: the set is on another pipe
        copy_gm_to_ub xs, px, 256
        handoff mte3, v
        vabs.f32 ys, xs                 ; finding: race waits for mte3, not for mte2

; case: set too early
        set_flag mte2, v, 0
        copy_gm_to_ub xs, px, 256
        wait_flag mte2, v, 0
        vabs.f32 ys, xs                 ; finding: race this set is too early

; case: wait too late
        copy_gm_to_ub xs, px, 256
        set_flag mte2, v, 0
        vabs.f32 ys, xs                 ; finding: race this wait is too late
        wait_flag mte2, v, 0

; case: skipped by a branch
        copy_gm_to_ub xs, px, 256
        beqz    i, over
        handoff mte2, v
over:   vabs.f32 ys, xs                 ; finding: race this branch can skip the wait_flag

; case: a barrier on one pipe
        copy_gm_to_ub xs, px, 256
        pipe_barrier v
        vabs.f32 ys, xs                 ; finding: race orders v only with itself

; case: the wait takes an older set
; options: {"allow": ["flag-double-set"]}
        set_flag mte2, v, 0
        copy_gm_to_ub xs, px, 256
        handoff mte2, v
        vabs.f32 ys, xs                 ; finding: race k-th wait pairs with the k-th set
        wait_flag mte2, v, 0

; case: two slots of flags guard one buffer
        set_flag v, mte2, 0
        set_flag v, mte2, 1
again:  wait_flag v, mte2, slot
        copy_gm_to_ub xs, px, 256       ; finding: race another slot's work
        handoff mte2, v
        vabs.f32 ys, xs
        set_flag v, mte2, slot
        xor     slot, slot, 1
        add     i, i, 1
        blt     i, 4, again
        wait_flag v, mte2, 0
        wait_flag v, mte2, 1

; case: a chain through three pipes is enough
        copy_gm_to_ub xs, px, 256
        handoff mte2, m
        handoff m, s
        vabs.f32 ys, xs

; case: a scalar store needs a flag even after a load
        st.f32  i, xs
        ld.f32  j, xs
        vabs.f32 ys, xs                 ; finding: race `set_flag s, v, 0`

; case: a scalar load comes before all that is dispatched later
        ld.f32  j, xs
        vdup.f32 xs, 0

; case: a scalar load needs a flag
        vdup.f32 xs, 0
        ld.f32  j, xs[0, 63]            ; finding: race ld reads xs[0, 63] on s

; case: interleaved lanes share no byte
        vdup.f32 xs, 0, mask_lo=0x5555555555555555, repeat=2
again:  st.f32  i, xs + 4 + i * 8
        add     i, i, 1
        blt     i, 64, again

; case: one byte is enough
        vdup.f32 xs, 0, mask_lo=0x5555555555555555, repeat=2
        st.u16  i, xs + 263             ; finding: race xs[1, 2]

; case: a full queue orders nothing
        vdup.f32 xs, 0
.rept 200
        vdup.f32 ys, 0
.endr
        copy_ub_to_gm pw, xs, 256       ; finding: race

; case: through GM
        copy_ub_to_gm pw, xs, 256
        copy_gm_to_ub ys, pw + 252, 32  ; finding: race reads w[63] on mte2
