; z[idx[i]] = a row: a permutation of rows, as in MoE token dispatch.
.kernel scatter
.dim    n
.in     idx, s32[n]
.out    z, f16[n, 16]
.blocks 32
.buffer row, ub, f16[16]
.reg    at
        vdup.f16 row, 1, count=16
        pipe_barrier all
.for i, block_idx, n, BLOCKS
        ld.s32  at, idx[i]
        copy_ub_to_gm z[at], row, 32
.endfor
        halt
.end
