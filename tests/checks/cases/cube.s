; A product of 32 x 32 matrices, and the loads that most cases share.
.macro load_a pitch=2, at=0
.rept 2, row
        load2d_a.f16 a0[16 * row, 0], a1 + at + 512 * row, repeat=2, src_stride=pitch
.endr
.endm
.macro store
        copy_l0c_to_gm.f32.f32 z, c0, 32, 32
.endm

.kernel k
.sync   auto
.in     x, f16[64, 64]
.in     w, f16[64, 64]
.in     small, s8[64, 64]
.out    z, f32[32, 32]
.workspace spare, f32[32, 32]
.buffer a1, l1, f16[64, 64], layout=nz
.buffer b1, l1, f16[64, 64], layout=nz
.buffer a0, l0a, f16[32, 32]
.buffer b0, l0b, f16[32, 32]
.buffer c0, l0c, f32[32, 32]
.buffer other, l0c, f32[32, 32]
        copy_nd_to_nz.f16 a1, x, 32, 32, src_stride=64
        copy_nd_to_nz.f16 b1, w, 32, 32, src_stride=64
        load_a
        load2d_b.f16 b0, b1, repeat=4
; body
        halt
.end

; case: silent: a tile in a larger buffer
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: A is loaded in the order of L1
        load2d_a.f16 a0, a1, repeat=4
        mmad.f16 c0, a0, b0, 32, 32, 32         ; finding: layout-mismatch along k
        store
; case: a short tile is loaded by the pitch of a full one
        copy_nd_to_nz.f16 a1, x, 16, 64
        load2d_a.f16 a0, a1, repeat=2, src_stride=2
        mmad.f16 c0, a0, b0, 16, 32, 32         ; finding: layout-mismatch by [0, 32], not [0, 16]
        copy_l0c_to_gm.f32.f32 z, c0, 16, 32
        copy_l0c_to_gm.f32.f32 z[16], c0, 16, 32
; case: the mmad's k is shorter than what was loaded
        mmad.f16 c0, a0, b0, 32, 16, 32         ; finding: layout-mismatch along m
        store
; case: B is transposed fractal by fractal, but not as a whole
        load2d_b.f16 b0, b1, repeat=4, transpose=1
        mmad.f16 c0, a0, b0, 32, 32, 32         ; finding: layout-mismatch of B
        store
; case: the source of a load does not advance
        load2d_b.f16 b0, b1, repeat=2
        load2d_b.f16 b0 + 1024, b1, repeat=2
        mmad.f16 c0, a0, b0, 32, 32, 32         ; finding: layout-mismatch along k
        store
; case: silent: B is transposed
.rept 2, depth
        load2d_b.f16 b0 + 1024 * depth, b1 + 512 * depth, repeat=2, src_stride=2, transpose=1
.endr
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: silent: an 8-bit B is transposed in squares
        copy_nd_to_nz.s8 a1, small, 32, 64
        copy_nd_to_nz.s8 b1, small, 64, 32, src_stride=64
        load_a
        load2d_trans_b.s8 b0, b1, repeat=2, dst_stride=2, frac_stride=1
        mmad.s8 c0, a0, b0, 32, 64, 32
        copy_l0c_to_gm.s32.s32 z, c0, 32, 32
; case: silent: a corner of a larger tile
        copy_nd_to_nz.f16 a1, x, 64, 64
        load_a pitch=4, at=512 * 9
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: silent: two heads are stacked along m
        copy_nd_to_nz.f16 a1, x, 16, 64
        load2d_a.f16 a0, a1, repeat=4
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: silent: both operands skip the same part of k
        copy_nd_to_nz.f16 a1, x, 32, 64
        copy_nd_to_nz.f16 b1, w, 32, 64
        load_a pitch=4
        load2d_b.f16 b0, b1, repeat=2
        load2d_b.f16 b0 + 1024, b1 + 2048, repeat=2
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: silent: ready-made fractals replace the tile
        copy_gm_to_l1 a1, x, 2048
        load2d_a.f16 a0, a1, repeat=4
        mmad.f16 c0, a0, b0, 32, 32, 32
        store

; case: the second half of k forgets acc
        mmad.f16 c0, a0, b0, 32, 32, 32
        mmad.f16 c0, a0, b0, 32, 32, 32         ; finding: lost-result
        store
; case: a finished sum is never stored
        mmad.f16 c0, a0, b0, 32, 32, 32
        mmad.f16 c0, a0, b0, 32, 32, 32, acc=1
        mmad.f16 other, a0, b0, 32, 32, 32
        copy_l0c_to_gm.f32.f32 spare, other, 32, 32
        mmad.f16 c0, a0, b0, 32, 32, 32         ; finding: lost-result
        store
; case: a tile lands on half of its neighbour
        mmad.f16 c0, a0, b0, 32, 32, 32
        mmad.f16 c0 + 2048, a0, b0, 16, 32, 32  ; finding: lost-result
        copy_l0c_to_gm.f32.f32 z[16], c0 + 2048, 16, 32
        copy_l0c_to_gm.f32.f32 z, c0 + 2048, 16, 32
; case: silent: only part of a result is wanted
        mmad.f16 c0, a0, b0, 32, 32, 32
        copy_l0c_to_gm.f32.f32 spare, c0, 1, 8
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: silent: two results in turn, and the last one is not needed
.rept 2
        mmad.f16 c0, a0, b0, 32, 32, 32
        mmad.f16 other, a0, b0, 32, 32, 32
        store
        copy_l0c_to_gm.f32.f32 spare, other, 32, 32
.endr
        mmad.f16 c0, a0, b0, 32, 32, 32

; case: a product does not fit f16 on its way out
        fill_l1.f16 a1, 300.0, 2048
        load_a
        load2d_b.f16 b0, a1, repeat=4
        mmad.f16 c0, a0, b0, 32, 32, 32
        copy_l0c_to_l1.f16.f32 b1, c0, 32, 32   ; finding: non-finite mmad.f16 makes NaN from inf
        load2d_b.f16 b0, b1, repeat=4
        fill_l1.f16 a1, 0.0, 2048
        load_a
        mmad.f16 c0, a0, b0, 32, 32, 32
        store
; case: a sum of the cube overflows
        fill_l1.bf16 a1, 1e30, 2048
        load_a
        load2d_b.f16 b0, a1, repeat=4
        mmad.bf16 c0, a0, b0, 32, 32, 32        ; finding: non-finite so z[0, 0] is inf
        store
