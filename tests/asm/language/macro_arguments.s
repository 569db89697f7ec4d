.macro twice rd, value, extra=value + 1
    li rd, value * 2
    li rd, extra
.endm
.macro sync s, d, id=0
    set_flag s, d, id
.endm
.macro multiply m, count
    set_flag mte1, m, 0
    vabs.f16 xs, xs, count=count + m
.endm
.macro widen T, to, from
    vconv.f32.T to[1], from[x6], count=sizeof(from[0]) / sizeof(T)
.endm
.macro apply op, T=f16
    op.T xs, xs
.endm
.macro run step, j
    step x5, j
    j out
.endm
.macro say text, where
    print text
    beqz x5, where
.endm
.macro clear v
    vdup.f16 v, 0
    sync v, mte3
.endm
.macro meet mode
    cross_set_flag v, mode, 0
.endm
.kernel k
.buffer xs, ub, f16[2, 2, 64]
    twice x5, 1 + 2                     ; => li x5, 6 | li x5, 4
    twice extra=9, value=1, rd=x6       ; => li x6, 2 | li x6, 9
    sync mte2, v                        ; => set_flag mte2, v, 0
    sync s, m, id=x5                    ; => set_flag s, m, x5
    clear xs                            ; => vdup.f16 xs, 0.0 | set_flag v, mte3, 0
    meet 2                              ; => cross_set_flag v, group, 0
    multiply 16, x5                     ; => set_flag mte1, m, 0 | vabs.f16 xs, xs, count=x5 + 16
    widen bf16, xs, xs[1]               ; => vconv.f32.bf16 xs + 256, xs + x6 * 128 + 256, count=64
    apply vexp                          ; => vexp.f16 xs, xs
    apply vconv.f32, T=s16              ; => vconv.f32.s16 xs, xs
    run twice, 4                        ; => li x5, 8 | li x5, 5 | j out
    say "hi", out                       ; => print "hi" | beqz x5, out
out:
.end
