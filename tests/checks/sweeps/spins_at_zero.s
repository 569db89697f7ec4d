; With no steps, the counter passes zero and the loop runs on, with no address to go out of bounds.
.kernel steps
.dim    steps, 10
.blocks 8
.buffer xs, ub, f32[64]
.reg    left
        ldarg   left, steps
again:  vdup.f32 xs, 1.0
        sub     left, left, 1
        bnez    left, again
        halt
.end
