.kernel k
.in x, s4[64]                           ; error: declare packed s4 data as bytes
.scalar a, s4                           ; error: only a buffer can have the type s4
.buffer odd, ub, s4[2, 3]               ; error: must fill whole bytes
.buffer ws, ub, s4[128]
    mv x5, ws[3]                        ; error: starts in the middle of a byte
    li x5, sizeof(s4)                   ; error: less than a byte
    ld.s4 x5, ws                        ; error: there is no ld.s4
.end
