; A number is converted to the element type; a register already holds the bits.
.kernel k
.buffer xs, ub, f16[128]
.buffer c0, l0c, s32[16, 16]
    li.f16 x5, 0.1                      ; => li.f16 x5, 0.1
    li.f16 x5, 2049                     ; => li.f16 x5, 2048.0
    li.f16 x5, 65504                    ; => li.f16 x5, 65504.0
    li.f16 x5, 65519                    ; => li.f16 x5, 65504.0
    li.f16 x5, 65520                    ; => li.f16 x5, inf
    vdup.f16 xs, -1e9                   ; => vdup.f16 xs, -inf
    li.f32 x5, 1 / 2.0                  ; => li.f32 x5, 0.5
    li.f32 x5, 1 / 2                    ; => li.f32 x5, 0.0
    li.f32 x5, .5e-1                    ; => li.f32 x5, 0.05
    li.bf16 x5, -inf                    ; => li.bf16 x5, -inf
    li.f32 x5, -0.0                     ; => li.f32 x5, -0.0
    li.s8 x5, 0xFF                      ; => li.s8 x5, -1
    li.u16 x5, -1                       ; => li.u16 x5, 65535
    vdup.f16 xs, NaN                    ; => vdup.f16 xs, nan
    vdup.f16 xs, x7                     ; => vdup.f16 xs, x7
    copy_l0c_to_gm.s8.s32 x5, c0, 1, 1, scale=0.25  ; => copy_l0c_to_gm.s8.s32 x5, c0, 1, 1, scale=0.25
.end
