.kernel k
.dim n
.in x, f16[n]
.buffer xs, ub, f16[128]
    vadd.f16 xs, xs, xs, repeat=300     ; error at 300: repeat is 300, but must be in 0..255
    vadd.f16 xs, xs, xs, repat=3        ; error at repat: did you mean repeat?
    vadd.f16 xs, xs, xs, 3              ; error at 3: takes 3 operands by position
    vadd.f16 xs                         ; error at vadd.f16: is missing src0 and src1
    vadd.f16 xs, xs, xs, dst=xs         ; error at dst: dst is given twice
    vadd.f16 xs, xs, xs, count=1, repeat=1  ; error: count replaces repeat
    vadd.f16 xz, xs, xs, mask=129       ; error at xz: did you mean xs? ; error at 129: 0..128
    copy_gm_to_l1 x5, x6, 33            ; error at 33: must be a multiple of 32
    copy_gm_to_ub xs, x5, 2.0           ; error at 2.0: expected an integer
    copy_gm_to_ub xs, x5, 2, pad_value=1.5  ; error at 1.5: padding needs a type suffix
    set_flag v, v, 0                    ; error: two different pipes
    set_flag mte4, v, 8                 ; error at mte4: must be s, v, m, mte1 ; error at 8: 0..7
    set_flag mte2, v, EVENT_ID8         ; error: EVENT_ID0 to EVENT_ID7
    print "", x1, x2, x3, x4, x5, x6, x7, x8, x1, x2, x3, x4, x5, x6, x7, x8, x9    ; error at x9: up to 16 values
    cross_set_flag v, 3, 0              ; error at 3: must be all, pair or group
    li x5, 1.5                          ; error at 1.5: li.f32 rd, 1.5
    li.u8 x5, 256                       ; error: -128..255
    vdup.s32 xs, 0.5                    ; error: 0.5 is not an integer
    ldarg x5, x + 32                    ; error: use mv
    ldarg x5, n * 0.5                   ; error: must be an integer
    ldarg x5, n + x6                    ; error: known only at run time; use mv
    copy_l0c_to_gm.f32.f32 x5, x6, 16, 16, layout=zN    ; error at zN: is layout=nz
    add x5 + 1, x5, 1                   ; error at x5 + 1: rd must be a register
    mv x5, n * 0.5                      ; error at n * 0.5: li.f32 rd, VALUE
    mv x5, sqrt(x6)                     ; error: sqrt takes a constant or a launch expression
    mv x5, x6 / 0                       ; error: division by zero
    mv x5, x6 << 64                     ; error: must be in 0..63
    vdup.f16 xs, x5 + 1                 ; error at x5 + 1: cvt.f16.s64
    vdup.s32 xs, n * 0.5                ; error at n * 0.5: must be s32, but is a float
    trap oops                           ; error at oops: must be a string
.end
