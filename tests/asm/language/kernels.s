; Each kernel has its own names, and a macro may make one.
.equ N, 1
.macro make name, T
.kernel name
done: li.T x5, N    ; => li.f16 x5, 1.0 | li.s8 x5, 1
.end
.endm
.kernel first
.equ N, 2
done: li x5, N      ; => li x5, 2
.end
make second, f16
make third, s8
