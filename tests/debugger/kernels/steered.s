; Its course depends on computed data: each block counts down from what the vector unit gave it.
.kernel steered
.in     x, s32[BLOCKS, 8]
.out    total, s32[BLOCKS, 16]
.blocks 40
.buffer xs, ub, s32[64]
.reg    block, ptr, count, sum

        getspr  block, block_idx
        ldarg   ptr, x
        madd    ptr, block, 32, ptr
        copy_gm_to_ub xs, ptr, 32
        set_flag  mte2, v, 0
        wait_flag mte2, v, 0
        vadds.s32 xs, xs, 3, count=8
        set_flag  v, s, 0
        wait_flag v, s, 0
        ld.s32  count, xs
        and     count, count, 15
loop:   add     sum, sum, count
        st.s32  sum, xs + 32
        sub     count, count, 1
        bge     count, 0, loop
        vdup.s32 xs + 64, sum, count=16
        set_flag  v, mte3, 0
        wait_flag v, mte3, 0
        ldarg   ptr, total
        madd    ptr, block, 64, ptr
        copy_ub_to_gm ptr, xs + 64, 64
        halt
.end
