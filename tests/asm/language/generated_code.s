; The code that a careful author would write. x3 and up are free for temporaries.
.kernel k
.dim    n
.dim    m
.in     x, f16[n, m]
.in     fixed, f32[4, 8]
.buffer xs, ub, f16[2, 128]
.buffer a0, l0a, f16[64, 64]
        dcci    xs[x20]                 ; => dcci xs + x20 * 256
        dcci    fixed[x20, 3]           ; => dcci fixed + x20 * 32 + 12
        dcci    a0[x20 * 16, 16]        ; => dcci a0 + x20 * 2048 + 512
        dcci    xs[x20, x21]            ; => madd x3, x20, 128, x21 | dcci xs + x3 * 2
        dcci    x[x20, x21]             ; => ldarg x3, m | madd x3, x20, x3, x21 | dcci x + x3 * 2
        dcci    x[2]                    ; => ldarg x3, m | dcci x + x3 * 4
        mv      x20, x                  ; => mv x20, x
        mv      x20, x21 * 8            ; => sll x20, x21, 3
        mv      x20, x21 + 2 * 4 - 1    ; => add x20, x21, 7
        mv      x20, x21 * x22 + x23    ; => madd x20, x21, x22, x23
        mv      x20, x21 - x21 + 1      ; => mv x20, 1
        mv      x20, n + x21 + m * 2    ; => ldarg x3, n + (m * 2) | add x20, x21, x3
        mv      x20, min(n - x21, 64)   ; => ldarg x3, n | sub x3, x3, x21 | min x20, x3, 64
        mv      x20, block_idx / 4      ; => getspr x3, block_idx | sra x20, x3, 2
        mv      x20, align_up(x21, 16)  ; => add x3, x21, 15 | and x20, x3, -16
        li.f16  x20, 1.0 / sqrt(n)      ; => li.f16 x20, 1.0 / sqrt(n)
        st.s32  0, sp - 4               ; => st.s32 x0, sp - 4

; What the loop does not change is computed before it, and a pass ends in one branch.
.for i, 0, 4                            ; => li x3, 0 | ldarg x5, m | mul x4, x20, x5
top:    dcci    x[x20, i]               ; => add x5, x4, x3 | dcci x + x5 * 2
  .if i % 2 == 1                        ; => and x5, x3, 1 | beq x5, 1, done
    .break
  .endif
.endfor                                 ; => add x3, x3, 1 | blt x3, 4, top
done:   halt
.end
