; y = GELU(x) in f32, in the tanh form, for any length.
;
; Inputs and results have slots and flags of their own, so the three pipes all work at once: a slot
; of xs is free as soon as V has read it, without waiting for the store.
.include "sync.inc"
.include "vector.inc"

.default TILE, 8192                     ; elements
.assert TILE % 8 == 0, "TILE must be a multiple of 8, so that each slot starts on a datablock"

.kernel gelu
.dim    n, 1 << 18
.in     x, f32[n]
.out    y, f32[n]
.blocks min(CORES, max(ceil_div(n, TILE), 1))
.buffer xs, ub, f32[2, TILE]
.buffer ys, ub, f32[2, TILE]
.reg    size, slot

        prime_flags v, mte2
        prime_flags mte3, v

.for start, block_idx * TILE, n, BLOCKS * TILE
        mv      size, min(n - start, TILE)
        wait_flag v, mte2, slot
        copy_gm_to_ub xs[slot], x[start], size * 4
        handoff mte2, v, slot

        wait_flag mte3, v, slot
        gelu    ys[slot], xs[slot], size
        set_flag v, mte2, slot
        handoff v, mte3, slot

        copy_ub_to_gm y[start], ys[slot], size * 4
        set_flag mte3, v, slot
        next_slot slot
.endfor

        drain_flags v, mte2
        drain_flags mte3, v
        halt
.end
