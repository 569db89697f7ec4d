; The functions of elementwise.s, in f32. Each leaves its result in `x`, and may change `t` and `u`.

; Of two operands:
.equ    ADD, 0
.equ    ADD_RELU, 1
.equ    SUB, 2
.equ    MUL, 3
.equ    DIV, 4
.equ    MAX, 5
.equ    MIN, 6
; Of one, and of the scalars alpha and beta:
.equ    COPY, 7
.equ    RELU, 8
.equ    LEAKY_RELU, 9
.equ    CLIP, 10
.equ    HARD_SIGMOID, 11
.equ    HARD_SWISH, 12
.equ    SIGMOID, 13
.equ    SWISH, 14
.equ    TANH, 15
.equ    ERF, 16
.equ    GELU, 17
.equ    GELU_TANH, 18
.equ    EXP, 19
.equ    LOG, 20
.equ    SQRT, 21
.equ    ABS, 22
.equ    SCALE, 23
.equ    SHIFT, 24

.macro combine function, x, t, n
.if function == ADD
        vadd.f32 x, x, t, count=n
.elif function == ADD_RELU
        vaddrelu.f32 x, x, t, count=n
.elif function == SUB
        vsub.f32 x, x, t, count=n
.elif function == MUL
        vmul.f32 x, x, t, count=n
.elif function == DIV
        vdiv.f32 x, x, t, count=n
.elif function == MAX
        vmax.f32 x, x, t, count=n
.else
        vmin.f32 x, x, t, count=n
.endif
.endm

.macro transform function, x, t, u, n, alpha, beta
.if function == RELU
        vrelu.f32 x, x, count=n
.elif function == LEAKY_RELU
        vlrelu.f32 x, x, alpha, count=n
.elif function == CLIP
        clip    x, n, alpha, beta
.elif function == HARD_SIGMOID
        ramp    x, x, n, alpha, beta
.elif function == HARD_SWISH
        ramp    t, x, n, 1.0 / 6, 0.5
        vmul.f32 x, x, t, count=n
.elif function == SIGMOID
        vmuls.f32 t, x, -1.0, count=n
        vdup.f32 x, 1.0, count=n
        logistic x, t, n
.elif function == SWISH
        vmuls.f32 t, x, -alpha, count=n
        logistic x, t, n
.elif function == TANH
        vmuls.f32 t, x, -2.0, count=n
        signed_logistic x, t, n
.elif function == ERF                                   ; erf(x) = 2 P(x sqrt(2)) - 1
        vmuls.f32 x, x, 1.4142135623730951, count=n
        normal_exponent t, x, u, n
        signed_logistic x, t, n
.elif function == GELU                                  ; x P(x)
        normal_exponent t, x, u, n
        logistic x, t, n
.elif function == GELU_TANH
        vcopy.f32 t, x, count=n
        gelu    x, t, n
.elif function == EXP
        vexp.f32 x, x, count=n
.elif function == LOG
        vln.f32 x, x, count=n
.elif function == SQRT
        vsqrt.f32 x, x, count=n
.elif function == ABS
        vabs.f32 x, x, count=n
.elif function == SCALE
        vmuls.f32 x, x, alpha, count=n
.elif function == SHIFT
        vadds.f32 x, x, alpha, count=n
.else
.assert function == COPY, "there is no such function"
.endif
.endm

.macro clip x, n, low, high
        vmaxs.f32 x, x, low, count=n
        vmins.f32 x, x, high, count=n
.endm

; dst = slope * x + offset, held to 0..1
.macro ramp dst, x, n, slope, offset
        vmuls.f32 dst, x, slope, count=n
        vadds.f32 dst, dst, offset, count=n
        clip    dst, n, 0.0, 1.0
.endm

; x = x / (1 + exp(t))
.macro logistic x, t, n
        vexp.f32 t, t, count=n
        vadds.f32 t, t, 1.0, count=n
        vdiv.f32 x, x, t, count=n
.endm

; x = 2 / (1 + exp(t)) - 1
.macro signed_logistic x, t, n
        vdup.f32 x, 2.0, count=n
        logistic x, t, n
        vadds.f32 x, x, -1.0, count=n
.endm

; The t for which 1 / (1 + exp(t)) is the normal distribution P(x), to within 4e-6. It is an odd
; polynomial, a minimax fit on |x| <= 5; beyond that it goes on as a straight line.
.macro normal_exponent t, x, square, n
        vmul.f32 square, x, x, count=n
        vmins.f32 square, square, 25.0, count=n
        vmuls.f32 t, square, -2.3466961e-6, count=n
        add_and_multiply t, 6.3865180e-5, square, n
        add_and_multiply t, 2.2867200e-4, square, n
        add_and_multiply t, -7.2878646e-2, square, n
        add_and_multiply t, -1.5957040, x, n
.endm

.macro add_and_multiply t, addend, factor, n
        vadds.f32 t, t, addend, count=n
        vmul.f32 t, t, factor, count=n
.endm
