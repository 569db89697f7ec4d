; Layer norm along each row of an f32 matrix: y = (x - mean) / sqrt(variance + eps) * gamma + beta.
;
; The variance is taken from the centred rows. E[x^2] - mean^2 would save a pass, but it cancels
; badly when the mean is large.
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"

.default TILE, 8192                     ; elements in a slot
.equ    MAX_ROWS, 64                    ; rows in a tile
.assert TILE % 8 == 0, "TILE must be a multiple of 8, so that each slot starts on a datablock"

; stats = the mean of each row of src.
.macro row_mean src
        row_sum stats, src, rows, C, PITCH, scratch
        vmuls.f32 stats, stats, 1.0 / C, count=rows * 8
        pipe_barrier v
.endm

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
.equ    PADDED, align_up(C, 8)          ; rows start on datablocks
.equ    PITCH, PADDED * 4
.equ    ROWS, min(min(TILE / PADDED, MAX_ROWS), ceil_div(R, BLOCKS))
.buffer xs, ub, f32[2, TILE]
.buffer squares, ub, f32[TILE]
.buffer gammas, ub, f32[TILE]
.buffer betas, ub, f32[TILE]
.buffer stats, ub, f32[MAX_ROWS, 8]     ; each row's mean, and later its standard deviation
.buffer scratch, ub, f32[MAX_ROWS, 64]
.reg    rows, slot

        copy_gm_to_ub gammas, gamma, C * 4              ; the first tile's handoff covers these too
        copy_gm_to_ub betas, beta, C * 4
        prime_flags mte3, mte2

.for row, block_idx * ROWS, R, BLOCKS * ROWS
        mv      rows, min(R - row, ROWS)
        wait_flag mte3, mte2, slot
        load_rows f32, xs[slot], x, row, 0, rows, C, C, PITCH
        handoff mte2, v, slot

        row_mean xs[slot]
        apply_per_row vsub, xs[slot], xs[slot], stats, rows, C, PITCH

        vmul.f32 squares, xs[slot], xs[slot], count=rows * PADDED
        pipe_barrier v
        row_mean squares
        vadds.f32 stats, stats, eps, count=rows * 8
        pipe_barrier v
        vsqrt.f32 stats, stats, count=rows * 8          ; vrsqrt is only good to 9 bits
        pipe_barrier v
        apply_per_row vdiv, xs[slot], xs[slot], stats, rows, C, PITCH

        apply_per_column vmul, xs[slot], xs[slot], gammas, rows, C, PITCH
        apply_per_column vadd, xs[slot], xs[slot], betas, rows, C, PITCH

        handoff v, mte3, slot
        store_rows f32, y, xs[slot], row, 0, rows, C, C, PITCH
        set_flag mte3, mte2, slot
        next_slot slot
.endfor

        drain_flags mte3, mte2
        halt
.end
