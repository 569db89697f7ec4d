; C's operators and precedence, on 64-bit integers.
.kernel k
    li x5, 1 + 2 * 3 << 1               ; => li x5, 14
    li x5, 1 | 2 ^ 3 & 4 == 4           ; => li x5, 3
    li x5, 10 - 3 - 2                   ; => li x5, 5
    li x5, -7 / 2                       ; => li x5, -3
    li x5, -7 % 2                       ; => li x5, -1
    li x5, -16 >> 2                     ; => li x5, -4
    li x5, !0 + ~0 + -+1                ; => li x5, -1
    li x5, 2 < 3 == 1                   ; => li x5, 1
    li x5, 0 ? 1 : 0 ? 2 : 3            ; => li x5, 3
    li x5, 0 && 1 / 0 || 7              ; => li x5, 1
    li x5, 1 ? 4 : undefined            ; => li x5, 4
    li x5, 0xFF + 0b11 + 1_000          ; => li x5, 1258
    li x5, 0x1e+1                       ; => li x5, 31
    li x5, 0xFFFF_FFFF_FFFF_FFFF        ; => li x5, -1
    li x5, 9223372036854775807 + 1      ; => li x5, 0x8000000000000000
    li x5, MIN(3, max(1, 2))            ; => li x5, 2
    li x5, ceil_div(9, 4) + align_up(9, 4)  ; => li x5, 15
    li x5, L1_BASE - UB_BASE            ; => li x5, 0x10000000
.end
