; Only the registers are reserved. Keywords ignore case, and the user's names do not.
.KERNEL add
.EQU M, 16
.equ m, 32
.equ inf, 3
.Reg min, v, row
.buffer all, UB, F16[128]
row: MIN min, v, M                      ; => min x3, x4, 16
    min row, RA, m                      ; => min x5, ra, 32
    SET_FLAG PIPE_MTE2, PIPE_V, EVENT_ID3   ; => set_flag mte2, v, 3
    wait_flag m, v, v                   ; => wait_flag m, v, x4
    set_flag scalar, cube, inf          ; => set_flag s, m, 3
    pipe_barrier all                    ; => pipe_barrier all
    copy_ub_to_gm.F16 X9, all, min(m, M), Atomic=ADD  ; => copy_ub_to_gm.f16 x9, all, 16, atomic=add
    addi sp, sp, -16                    ; => add sp, sp, -16
    bnez row, row                       ; => bnez x5, row
.End
