; y = the transpose of an f16 matrix of any shape.
;
; vtranspose_rows takes 16 rows of one datablock from anywhere in a tile. So one instruction turns a
; band of 16 rows, square by square, into a strip of 16 columns.
.include "sync.inc"
.include "tiles.inc"
.include "grid.inc"

.default TILE, 112                      ; rows and columns
.assert TILE % 16 == 0, "TILE must be a multiple of 16"
.equ    SQUARES, TILE / 16
; A square takes one datablock from each row. With an odd number of datablocks in a row, those fall
; in different UB banks and are read together.
.equ    PITCH, SQUARES | 1

.kernel transpose
.dim    R, 500
.dim    C, 700
.in     x, f16[R, C]
.out    y, f16[C, R]
.require R > 0 && C > 0, "x must not be empty"
.equ    TILES, ceil_div(R, TILE) * ceil_div(C, TILE)
.blocks min(CORES, TILES)
.buffer xs, ub, f16[2, TILE, PITCH * 16]
.buffer ys, ub, f16[2, TILE, PITCH * 16]
.reg    slot

        prime_flags v, mte2
        prime_flags mte3, v

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, R, C, TILE, TILE
        wait_flag v, mte2, slot
        load_rows f16, xs[slot], x, row, col, rows, cols, C, PITCH * 32
        handoff mte2, v, slot

        ; An edge tile is moved whole. What lies outside `rows` x `cols` is never stored.
        wait_flag mte3, v, slot
.rept SQUARES, i
        vtranspose_rows.f16 ys[slot, 0, i * 16], xs[slot, i * 16], repeat=SQUARES,
                dst_stride=PITCH, dst_rs=PITCH * 16, src_stride=PITCH, src_rs=1
.endr
        set_flag v, mte2, slot

        handoff v, mte3, slot
        store_rows f16, y, ys[slot], col, row, cols, rows, R, PITCH * 32
        set_flag mte3, v, slot
        next_slot slot
.endfor

        drain_flags v, mte2
        drain_flags mte3, v
        halt
.end
