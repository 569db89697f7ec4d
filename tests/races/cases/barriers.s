; Within one pipe of the 910b.

; case: vector write after read
; options: {"chip": "910b"}
        vabs.f32 ys, xs
        vdup.f32 xs, 0                  ; finding: missing-barrier `pipe_barrier v`

; case: the same on a chip whose pipes finish in order
        vabs.f32 ys, xs
        vdup.f32 xs, 0

; case: an instruction and its own last pass
; options: {"chip": "910b"}
again:  vadd.f32 xs, xs, ys             ; finding: missing-barrier while vadd (pass 1) may
        add     i, i, 1
        blt     i, 3, again

; case: a barrier on another pipe
; options: {"chip": "910b"}
        vdup.f32 xs, 0
        pipe_barrier mte2
        vabs.f32 ys, xs                 ; finding: missing-barrier holds mte2, not v

; case: a flag that only leaves
; options: {"chip": "910b"}
        vdup.f32 xs, 0
        handoff v, mte3
        vabs.f32 ys, xs                 ; finding: missing-barrier does not hold v back

; case: flags that leave and come back
; options: {"chip": "910b"}
        vdup.f32 xs, 0
        handoff v, mte3
        handoff mte3, v
        vabs.f32 ys, xs

; case: overlapping loads
; options: {"chip": "910b"}
        copy_gm_to_ub xs, px, 64
        copy_gm_to_ub xs[0, 8], px, 64  ; finding: missing-barrier `pipe_barrier mte2`

; case: overlapping stores, unless atomic
; options: {"chip": "910b"}
        copy_ub_to_gm.f32 pw, xs, 64, atomic=add
        copy_ub_to_gm.f32 pw, xs, 64, atomic=add
        pipe_barrier mte3
        copy_ub_to_gm pw, xs, 64
        copy_ub_to_gm pw + 60, xs, 64   ; finding: missing-barrier `pipe_barrier mte3`

; case: a small mmad accumulates
; options: {"chip": "910b"}
        mmad.f16 c0, a0, b0, 48, 16, 48
        mmad.f16 c0, a0, b0, 48, 16, 48, acc=1  ; finding: missing-barrier fewer than 10

; case: a large mmad accumulates, and a small one starts afresh
; no edits
; options: {"chip": "910b"}
        mmad.f16 c0, a0, b0, 48, 16, 64
        mmad.f16 c0, a0, b0, 48, 16, 64, acc=1
        mmad.f16 c0, a0, b0, 16, 16, 16         ; finding: lost-result
