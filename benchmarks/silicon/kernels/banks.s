; One f32 add of 64 repeats, over and over. Only the addresses differ from case to case.
.default LOOPS, 1000
.default SRC0, 0
.default SRC1, 0x10100
.default DST, 0x20000

.kernel banks
.reg    left
        li      left, LOOPS
again:  vadd.f32 UB_BASE + DST, UB_BASE + SRC0, UB_BASE + SRC1, repeat=64
        sub     left, left, 1
        bnez    left, again
        halt
.end
