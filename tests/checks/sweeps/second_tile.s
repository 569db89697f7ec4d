; Nothing keeps a block's next load from overwriting the tile that it is still storing.
.default TILE, 1000
.kernel copy
.dim    n, 4000
.in     x, f16[n]
.out    z, f16[n]
.blocks min(CORES, ceil_div(n, TILE))
.buffer xs, ub, f16[1024]
.for start, block_idx * TILE, n, BLOCKS * TILE
        copy_gm_to_ub xs, x[start], min(n - start, TILE) * 2
        set_flag  mte2, mte3, 0
        wait_flag mte2, mte3, 0
        copy_ub_to_gm z[start], xs, min(n - start, TILE) * 2
.endfor
        halt
.end
