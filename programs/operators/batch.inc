; How the operator kernels share out their work.
;
; A result is a batch of B0 x B1 matrices of R x C, cut into tiles of tile_rows x tile_cols. Block i
; takes the tiles i, i + BLOCKS and so on. Tensors are flat, and their strides are dims that count
; elements, so a slice or a transposed tensor needs no copy.

; Sets the registers outer and inner (the matrix), row and col (the corner), and rows and cols.
.macro locate_tile index
.equ    ACROSS, ceil_div(C, tile_cols)
.equ    DOWN, ceil_div(R, tile_rows)
        mv      col, index % ACROSS * tile_cols
        mv      row, index / ACROSS % DOWN * tile_rows
        mv      inner, index / (ACROSS * DOWN) % B1
        mv      outer, index / (ACROSS * DOWN * B1)
        mv      rows, min(R - row, tile_rows)
        mv      cols, min(C - col, tile_cols)
.endm
