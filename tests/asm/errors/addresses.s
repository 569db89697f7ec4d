.kernel k
.in x, f16[4]
.buffer xs, ub, f16[2, 128]
.buffer a0, l0a, f16[2, 16, 16]
    dcci xs[2]              ; error at 2: the index is 2, but must be in 0..1
    dcci xs[0, 0, 0]        ; error: too many indices
    dcci xs[0:1]            ; error: slices are for the debugger
    dcci x5[1]              ; error: only a buffer or a tensor can be indexed
    dcci x[4]               ; error at 4: the index is 4, but must be in 0..3
    dcci x[x[0]]            ; error: an index cannot be an address in x: to use an element's value
    dcci x + x[x5]          ; error: what is added to x cannot be an address
    dcci x + (1 << 40)      ; error: far outside it
    dcci x[x5 * 0.5]        ; error at x5 * 0.5: expected an integer, but found the number 0.5
    vdup.f16 xs, x[0]       ; error at x[0]: load it into a register with ld
    vdup.f16 xs, 0, count=x[x5]     ; error at x[x5]: count cannot be an address in x
    mv x5, min(x[x6], 4)    ; error: load it into a register with ld
    li x5, sizeof(a0[0, 0]) ; error: not in one piece
.end
