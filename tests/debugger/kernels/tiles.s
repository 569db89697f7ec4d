; z = x + y, one tile at a time.
.default TILE, 128
.default RACY, 0

.kernel tiles
.dim    n, 512
.in     x, f16[n]
.in     y, f16[n]
.out    z, f16[n]
.buffer xs, ub, f16[TILE]
.buffer ys, ub, f16[TILE]
.reg    px, py, pz, left

        ldarg   px, x
        ldarg   py, y
        ldarg   pz, z
        ldarg   left, n
tile:   copy_gm_to_ub xs, px, TILE * 2
        copy_gm_to_ub ys, py, TILE * 2
        set_flag  mte2, v, 0
        wait_flag mte2, v, 0
        vadd.f16  xs, xs, ys, count=TILE
.if !RACY
        set_flag  v, mte3, 0
        wait_flag v, mte3, 0
.endif
        copy_ub_to_gm pz, xs, TILE * 2
        set_flag  mte3, mte2, 0
        wait_flag mte3, mte2, 0
        add     px, px, TILE * 2
        add     py, py, TILE * 2
        add     pz, pz, TILE * 2
        sub     left, left, TILE
        bgt     left, 0, tile
        halt
.end
