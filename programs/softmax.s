; Softmax along each row of an f32 matrix: y = exp(x - max) / sum(exp(x - max)).
;
; Taking the row's maximum away first keeps exp from overflowing. A tile is as many whole rows as
; fit, and every step works in place, so the data crosses the bus once each way.
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"

.default TILE, 20480                    ; elements in a slot
.equ    MAX_ROWS, 64                    ; rows in a tile
.assert TILE % 8 == 0, "TILE must be a multiple of 8, so that each slot starts on a datablock"

.kernel softmax
.dim    R, 256
.dim    C, 1000
.in     x, f32[R, C]
.out    y, f32[R, C]
.require R > 0 && C > 0, "x must not be empty"
.require C <= TILE, "a row must fit in a slot of TILE elements"
.blocks min(CORES, ceil_div(R * C, 4096))
.equ    PADDED, align_up(C, 8)          ; rows start on datablocks
.equ    PITCH, PADDED * 4
.equ    ROWS, min(min(TILE / PADDED, MAX_ROWS), ceil_div(R, BLOCKS))
.buffer xs, ub, f32[2, TILE]
.buffer stats, ub, f32[MAX_ROWS, 8]     ; each row's maximum, and later its sum
.buffer scratch, ub, f32[MAX_ROWS, 64]
.reg    rows, slot

        prime_flags mte3, mte2

.for row, block_idx * ROWS, R, BLOCKS * ROWS
        mv      rows, min(R - row, ROWS)
        wait_flag mte3, mte2, slot
        load_rows f32, xs[slot], x, row, 0, rows, C, C, PITCH
        handoff mte2, v, slot

        row_max stats, xs[slot], rows, C, PITCH, scratch
        apply_per_row vsub, xs[slot], xs[slot], stats, rows, C, PITCH
        vexp.f32 xs[slot], xs[slot], count=rows * PADDED        ; every row at once, padding and all
        pipe_barrier v
        row_sum stats, xs[slot], rows, C, PITCH, scratch
        apply_per_row vdiv, xs[slot], xs[slot], stats, rows, C, PITCH

        handoff v, mte3, slot
        store_rows f32, y, xs[slot], row, 0, rows, C, C, PITCH
        set_flag mte3, mte2, slot
        next_slot slot
.endfor

        drain_flags mte3, mte2
        halt
.end
