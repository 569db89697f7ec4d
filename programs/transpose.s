; y = the transpose of an f16 matrix of any shape.
;
; vtranspose takes only dense 16 x 16 squares. So a tile is cut into strips 16 columns wide, in
; which the squares are dense; each square is transposed into its mirrored place; and the strips are
; joined into rows again.
.include "sync.inc"
.include "tiles.inc"
.include "grid.inc"

.default TILE, 112                      ; rows and columns
.assert TILE % 16 == 0, "TILE must be a multiple of 16"
.equ    STRIPS, TILE / 16
; A strip takes one block from each row. With an odd number of blocks in a row, those fall in
; different UB banks and are read together.
.equ    PITCH, STRIPS | 1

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
.buffer before, ub, f16[STRIPS, TILE, 16]
.buffer after, ub, f16[STRIPS, TILE, 16]
.reg    slot

        prime_flags v, mte2
        prime_flags mte3, v

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, R, C, TILE, TILE
        wait_flag v, mte2, slot
        load_rows f16, xs[slot], x, row, col, rows, cols, C, PITCH * 32
        handoff mte2, v, slot

        ; An edge tile is moved whole. What lies outside `rows` x `cols` is never stored.
.rept STRIPS, i
        vcopy.f16 before[i], xs[slot, 0, i * 16], repeat=TILE / 8, src_bs=PITCH, src_rs=PITCH * 8
.endr
        set_flag v, mte2, slot
        pipe_barrier v
.rept STRIPS, i                         ; square j of strip i becomes square i of strip j
        vtranspose.f16 after[0, i * 16], before[i], repeat=STRIPS, dst_rs=TILE
.endr
        pipe_barrier v
        wait_flag mte3, v, slot
.rept STRIPS, i
        vcopy.f16 ys[slot, 0, i * 16], after[i], repeat=TILE / 8, dst_bs=PITCH, dst_rs=PITCH * 8
.endr

        handoff v, mte3, slot
        store_rows f16, y, ys[slot], col, row, cols, rows, R, PITCH * 32
        set_flag mte3, v, slot
        next_slot slot
.endfor

        drain_flags v, mte2
        drain_flags mte3, v
        halt
.end
