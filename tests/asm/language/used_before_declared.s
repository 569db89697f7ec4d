.kernel k
    fill xs                             ; => vdup.f16 xs, 0.0, count=64
    ldarg p, x                          ; => ldarg x3, x
    ldarg p, HALF                       ; => ldarg x3, n / 2
    j done                              ; => j done
.in x, f16[n]
.equ HALF, n / 2
.dim n, SIZE
.buffer xs, ub, f16[SIZE]
.reg p
done:
.end
.macro fill buffer
    vdup.f16 buffer, 0, count=SIZE
.endm
.equ SIZE, 64
