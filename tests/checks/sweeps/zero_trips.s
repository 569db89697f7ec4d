; The test is at the end of the loop over whole tiles, so a short x still runs it once.
.equ    TILE, 256
.kernel double
.sync   auto
.dim    n, 1024
.in     x, f16[n]
.out    z, f16[n]
.require n > 0
.buffer xs, ub, f16[TILE]
.reg    tiles, at
        ldarg   tiles, n / TILE
whole:  copy_gm_to_ub xs, x[at], TILE * 2
        vadd.f16 xs, xs, xs, count=TILE
        copy_ub_to_gm z[at], xs, TILE * 2
        add     at, at, TILE
        sub     tiles, tiles, 1
        bnez    tiles, whole
        copy_gm_to_ub xs, x[at], (n - at) * 2
        vadd.f16 xs, xs, xs, count=n - at
        copy_ub_to_gm z[at], xs, (n - at) * 2
        halt
.end
