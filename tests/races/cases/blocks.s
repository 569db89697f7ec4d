; Races between blocks. The finding is on the line of the higher block's access.

; case: every block writes the same place
; options: {"blocks": 2}
; no edits
        copy_ub_to_gm pw, xs, 256       ; finding: race `atomic=add`

; case: the last tile runs into the next block's
; options: {"blocks": 40}
; no edits
        getspr  i, block_idx
        madd    pw, i, 252, pw
        copy_ub_to_gm pw, xs, 256       ; finding: race w[63] while copy_ub_to_gm (block 0) may be writing it

; case: two blocks on one core are not ordered
; options: {"blocks": 100}
; no edits
        getspr  i, block_idx
        rem     t, i, 99
        bnez    t, done
        copy_ub_to_gm pw, xs, 256       ; finding: race (block 99)
done:

; case: atomics of one kind
; options: {"blocks": 40}
        copy_ub_to_gm.f32 pw, xs, 256, atomic=add
        copy_ub_to_gm.f32 pw, ys, 256, atomic=add

; case: atomics of two kinds
; options: {"blocks": 2}
        copy_ub_to_gm.f32 pw, xs, 256, atomic=add ; finding: race one atomic operation
        copy_ub_to_gm.f32 pw, ys, 256, atomic=max

; case: one block clears what all add to
; options: {"blocks": 4}
        getspr  i, block_idx
        bnez    i, add_up
        copy_ub_to_gm pw, xs, 256
add_up:
        copy_ub_to_gm.f32 pw, ys, 256, atomic=add       ; finding: race `cross_set_flag mte3, all, 0`

; case: a barrier holds only its own core
; options: {"blocks": 2}
        getspr  i, block_idx
        madd    t, i, 256, pw
        copy_ub_to_gm t, xs, 256        ; finding: race a barrier holds only its own core
        pipe_barrier all
        copy_gm_to_ub ys, pw, 512

; case: the signal is on the wrong pipe
; options: {"blocks": 2}
        getspr  i, block_idx
        madd    t, i, 256, pw
        copy_ub_to_gm t, xs, 256        ; finding: race signals that v is done, not mte3
        cross_set_flag v, all, 0
        cross_wait_flag 0
        xor     i, i, 1
        madd    t, i, 256, pw
        copy_gm_to_ub ys, t, 256

; case: too many blocks for a cross-core flag
; options: {"blocks": 33}
; no edits
        getspr  i, block_idx
        madd    t, i, 256, pw
        copy_ub_to_gm t, xs, 256        ; finding: race launch at most 32 blocks
        copy_gm_to_ub ys, t + 256, 256

; case: the cube core's result is read too soon
; options: {"chip": "910b"}
; no edits
.entry cube
        ldarg   pw, w
        copy_l0c_to_gm.f32.f32 pw, c0, 16, 16
        halt
.entry vector
        ldarg   pw, w
        copy_gm_to_ub xs, pw, 256       ; finding: race `cross_set_flag fix, group, 0`
