.kernel k
.buffer ws, ub, s4[2, 128]
.buffer b0, l0b, s4[128, 32]
    li x5, sizeof(ws)                   ; => li x5, 128
    li x5, sizeof(s4[3, 64])            ; => li x5, 96
    li x5, sizeof(b0)                   ; => li x5, 2048
    li x5, ws[1, 6] - ws                ; => li x5, 67
    li x5, b0[64, 17] - b0              ; => li x5, 1568
.end
