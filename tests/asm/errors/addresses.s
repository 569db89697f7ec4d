.kernel k
.in x, f16[4]
.buffer xs, ub, f16[2, 128]
.buffer a0, l0a, f16[2, 16, 16]
    dcci x5 + x6            ; error at x5 + x6: two registers
    dcci xs[x5, x6]         ; error at x6: two registers
    dcci x5 / 2             ; error: '/' needs an instruction of its own
    dcci x5 * x5            ; error: '*' needs an instruction of its own
    dcci xs[2]              ; error at 2: the index is 2, but must be in 0..1
    dcci xs[0, 0, 0]        ; error: too many indices
    dcci xs[0:1]            ; error: slices are for the debugger
    dcci a0[0, x5, 0]       ; error at x5: a register cannot index the two dims of the zz layout
    dcci x[1]               ; error: only a buffer can be indexed
    li x5, sizeof(a0[0, 0]) ; error: not in one piece
.end
