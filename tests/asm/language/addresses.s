; One register, times and plus constants. An operand remembers the buffer that it names.
.kernel k
.buffer xs, ub, f16[2, 128]
.buffer ys, ub, f32[4, 8, 8]
.buffer a1, l1, f16[2, 20, 40], layout=nz
.buffer a0, l0a, f32[32, 16]
.buffer b0, l0b, s8[64, 32]
.buffer c0, l0c, f32[18, 32]
    ld.u8 x5, xs + x6                   ; => ld.u8 x5, xs + x6
    ld.u8 x5, xs[x6]                    ; => ld.u8 x5, xs + x6 * 256
    ld.u8 x5, xs[1 - x6, 3]             ; => ld.u8 x5, xs + x6 * -256 + 262
    ld.u8 x5, ys[x6][x6]                ; => ld.u8 x5, ys + x6 * 288
    ld.u8 x5, 2 * (x6 + 1) + ys         ; => ld.u8 x5, ys + x6 * 2 + 2
    ld.u8 x5, (x6 << 3) - 4             ; => ld.u8 x5, x6 * 8 - 4
    ld.u8 x5, ys - xs + x6              ; => ld.u8 x5, x6 + 512
    ld.u8 x5, xs + (ys - xs)            ; => ld.u8 x5, xs + 512
    ld.u8 x5, xs + x0 * 4               ; => ld.u8 x5, xs
    dcci a1[x6, 16, 0]                  ; => dcci a1 + x6 * 3072 + 512
    dcci a1[0, 1, 17]                   ; => dcci a1 + 1058
    dcci a0[16, 8]                      ; => dcci a0 + 1536
    dcci b0[33, 2]                      ; => dcci b0 + 1089
    dcci c0[1, 16]                      ; => dcci c0 + 2112
    li x5, ys[1]                        ; => li x5, 0x10000300
.end
