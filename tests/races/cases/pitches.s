; layout-mismatch.

; case: read with the buffer's pitch
; no edits
        mmad.f16 c0, a0, b0, 17, 16, 32
        handoff m, fix
        copy_l0c_to_gm.f32.f32 pw, c0, 17, 32, src_rows=64      ; finding: layout-mismatch src_rows=32

; case: the first rows of a taller result
; no edits
        mmad.f16 c0, a0, b0, 64, 16, 32
        handoff m, v
        copy_l0c_to_ub.f16.f32 xs, c0, 4, 32, dst_rows=4    ; finding: layout-mismatch written 64 rows apart

; case: accumulated with another m
; no edits
        mmad.f16 c0, a0, b0, 32, 16, 32
        mmad.f16 c0, a0, b0, 16, 16, 32, acc=1  ; finding: layout-mismatch an m of 17 to 32

; case: one column group has no pitch
        mmad.f16 c0, a0, b0, 16, 16, 32
        handoff m, fix
        copy_l0c_to_gm.f32.f32 pw, c0, 16, 16, src_rows=64

; case: column groups placed one by one
; no edits
        mmad.f16 c0, a0, b0, 32, 16, 64
        mmad.f16 c0, a0, b0, 16, 16, 16         ; finding: lost-result
        mmad.f16 c0[0, 16], a0, b0, 16, 16, 16
        handoff m, fix
        copy_l0c_to_gm.f32.f32 pw, c0, 16, 32, src_rows=64

; case: reused with other shapes
.rept 4, step
        mmad.f16 c0, a0, b0, 64 - 15 * step, 16, 48
        handoff m, fix
        copy_l0c_to_gm.f32.f32 pw, c0, 64 - 15 * step, 48
        handoff fix, m
.endr
