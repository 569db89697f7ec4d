; options: {"chip": "910b", "blocks": 2}
; The signaller is slow, so no counter really overflows.
.macro dawdle
.for i, 0, 1000
        nop
.endfor
.endm

.kernel k
; body
.end

; case: the vector cores signal, and are never held
.entry vector
.for tile, 0, 16
        dawdle
        cross_set_flag mte3, group, 2           ; finding: counter-overflow signal 16
.endfor
        halt
.entry cube
.for tile, 0, 16
        cross_wait_flag 2
.endfor
        halt
; case: the answer is sent before the wait, so it holds back one signal too few
.entry cube
.for tile, 0, 30
.if tile >= 15
        cross_wait_flag 1
.endif
        dawdle
        cross_set_flag mte3, group, 0           ; finding: counter-overflow
.endfor
        halt
.entry vector
.for tile, 0, 30
.if tile < 15
        cross_set_flag mte2, group, 1
.endif
        cross_wait_flag 0
.endfor
        halt
; case: silent: a credit of exactly 15
.entry cube
.for tile, 0, 45
.if tile >= 15
        cross_wait_flag 1
.endif
        cross_set_flag mte3, group, 0
.endfor
        halt
.entry vector
.for tile, 0, 45
        cross_wait_flag 0
.if tile < 30
        cross_set_flag mte2, group, 1
.endif
.endfor
        halt
; case: silent: one answer for every ten signals
.entry cube
.for batch, 0, 4
.for tile, 0, 10
        cross_set_flag mte3, group, 0
.endfor
        cross_wait_flag 1
.endfor
        halt
.entry vector
.for batch, 0, 4
.for tile, 0, 10
        cross_wait_flag 0
.endfor
        cross_set_flag v, group, 1
.endfor
        halt
; case: silent: many barriers of all blocks
.for round, 0, 40
        cross_set_flag mte3, all, 0
        cross_wait_flag 0
.endfor
        halt
