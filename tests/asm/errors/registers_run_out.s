.macro four
.reg a, b, c, d
    nop
.endm
.kernel k
.reg r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13, r14, r15, r16, r17, r18, r19, r20
.reg r21, r22, r23, r24, r25
    four                    ; error: no register is left for d
    li x31, 0
.end
