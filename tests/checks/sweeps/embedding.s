; Right, but easy to accuse: it needs a block for each row, and indices below V.
.kernel embedding
.sync   auto
.dim    n, 8
.dim    V, 100
.in     ids, s32[n]
.in     table, f32[V, 8]
.out    z, f32[n, 8]
.blocks n
.buffer row, ub, f32[8]
.reg    id
        ld.s32  id, ids[block_idx]
.if id > 1000
        li      id, 0
.endif
        copy_gm_to_ub row, table[id], 32
        copy_ub_to_gm z[block_idx], row, 32
        halt
.end
