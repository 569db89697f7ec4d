; ReLU of one input, the product of two, or the sum of four, in double-buffered tiles. A core
; takes SHARE consecutive tiles, and reads that number from GM as a tiling.
.default INPUTS, 1
.default TILES, 12
.default SHARE, 1
.equ    TILE, 8192

.kernel elementwise
.in     x, f16[INPUTS, TILES, TILE]
.out    z, f16[TILES, TILE]
.const  tiling, s32[2], SHARE, TILES
.blocks ceil_div(TILES, SHARE)
.buffer xs, ub, f16[INPUTS, 2, TILE]
.if INPUTS == 4
.buffer sums, ub, f16[TILE]
.endif
.buffer zs, ub, f16[2, TILE]
.reg    tile, end, t, px, pz, slot, in

        ldarg   t, tiling
        ld.s32  end, t
        ld.s32  t, t + 4
        getspr  tile, block_idx
        mul     tile, tile, end
        add     end, end, tile
        min     end, end, t
.rept 2, i
        set_flag v, mte2, i
        set_flag mte3, v, i
.endr
next:   ldarg   px, x
        madd    px, tile, TILE * 2, px
        madd    in, slot, TILE * 2, xs
        wait_flag v, mte2, slot
.rept INPUTS, i
        copy_gm_to_ub in + i * TILE * 4, px + i * TILES * TILE * 2, TILE * 2
.endr
        set_flag  mte2, v, slot
        wait_flag mte2, v, slot
        wait_flag mte3, v, slot
.if INPUTS == 1
        vrelu.f16 zs[slot], in, count=TILE
.elif INPUTS == 2
        vmul.f16 zs[slot], in, in + TILE * 4, count=TILE
.else
        vadd.f16 sums, in, in + TILE * 4, count=TILE
        pipe_barrier v
        vadd.f16 sums, sums, in + TILE * 8, count=TILE
        pipe_barrier v
        vadd.f16 zs[slot], sums, in + TILE * 12, count=TILE
        pipe_barrier v
.endif
        set_flag  v, mte2, slot
        set_flag  v, mte3, slot
        wait_flag v, mte3, slot
        ldarg   pz, z
        madd    pz, tile, TILE * 2, pz
        copy_ub_to_gm pz, zs[slot], TILE * 2
        set_flag mte3, v, slot
        xor     slot, slot, 1
        add     tile, tile, 1
        blt     tile, end, next
.rept 2, i
        wait_flag v, mte2, i
        wait_flag mte3, v, i
.endr
        halt
.end
