; Layer norm along each row of an f32 matrix: y = (x - mean) / sqrt(variance + eps) * gamma + beta.
;
; The variance is taken from the centred rows. E[x^2] - mean^2 would save a pass, but it cancels
; badly when the mean is large.
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"

.default TILE, 8192                     ; elements in a slot
.equ    MAX_ROWS, 64                    ; rows in a tile
.assert TILE % 8 == 0, "TILE must be a multiple of 8, so that each slot starts on a 32-byte block"

.kernel layer_norm
.dim    R, 256
.dim    C, 768
.in     x, f32[R, C]
.in     gamma, f32[C]
.in     beta, f32[C]
.out    y, f32[R, C]
.scalar eps, f32, 1e-5
.require R > 0 && C > 0, "x must not be empty"
.require C <= TILE, "a row must fit in a slot of TILE elements"
.blocks min(CORES, ceil_div(R * C, 4096))
.equ    PADDED, align_up(C, 8)          ; rows start on 32-byte blocks
.equ    ROWS, min(min(TILE / PADDED, MAX_ROWS), ceil_div(R, BLOCKS))
.buffer xs, ub, f32[2, TILE]
.buffer squares, ub, f32[TILE]
.buffer gammas, ub, f32[TILE]
.buffer betas, ub, f32[TILE]
.buffer stats, ub, f32[MAX_ROWS, 8]     ; each row's mean, and later its standard deviation
.buffer scratch, ub, f32[MAX_ROWS, 64]
.reg    index, row, rows, cols, pitch, size, slot, ptr, share, epsilon

        ldarg   cols, C
        ldarg   pitch, PADDED * 4
        ldarg   epsilon, eps
        cvt.f32.s64 size, cols
        li.f32  share, 1.0
        fdiv.f32 share, share, size                     ; 1 / C
        ldarg   ptr, gamma
        copy_gm_to_ub gammas, ptr, cols * 4             ; the first tile's handoff covers these too
        ldarg   ptr, beta
        copy_gm_to_ub betas, ptr, cols * 4
        getspr  index, block_idx
        prime_flags mte3, mte2

tile:   next_span index, row, rows, R, ROWS, done
        wait_flag mte3, mte2, slot
        load_rows f32, xs[slot], x, row, 0, rows, cols, C, pitch
        handoff mte2, v, slot

        row_sum stats, xs[slot], rows, cols, pitch, scratch
        vmuls.f32 stats, stats, share, count=rows * 8
        pipe_barrier v
        apply_per_row vsub, xs[slot], xs[slot], stats, rows, cols, pitch

        ldarg   size, PADDED
        mul     size, size, rows
        vmul.f32 squares, xs[slot], xs[slot], count=size
        pipe_barrier v
        row_sum stats, squares, rows, cols, pitch, scratch
        vmuls.f32 stats, stats, share, count=rows * 8
        pipe_barrier v
        vadds.f32 stats, stats, epsilon, count=rows * 8
        pipe_barrier v
        vsqrt.f32 stats, stats, count=rows * 8          ; vrsqrt is only good to 9 bits
        pipe_barrier v
        apply_per_row vdiv, xs[slot], xs[slot], stats, rows, cols, pitch

        apply_per_column vmul, xs[slot], xs[slot], gammas, rows, cols, pitch
        apply_per_column vadd, xs[slot], xs[slot], betas, rows, cols, pitch

        handoff v, mte3, slot
        store_rows f32, y, xs[slot], row, 0, rows, cols, C, pitch
        set_flag mte3, mte2, slot
        next_slot slot
        j       tile

done:   drain_flags mte3, mte2
        halt
.end
