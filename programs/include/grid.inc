; Sharing the tiles of a matrix among the blocks:
;
; .for tile, block_idx, ceil_div(M, 128) * ceil_div(N, 256), BLOCKS
;         locate  tile, row, col, rows, cols, M, N, 128, 256
;         ...
; .endfor

; Declares four registers, and sets them to tile number `tile` of a `HEIGHT` x `WIDTH` matrix: it is
; `rows` x `cols`, from (`row`, `col`). Tiles are numbered row by row, and those at the edges are
; smaller.
.macro locate tile, row, col, rows, cols, HEIGHT, WIDTH, TILE_ROWS, TILE_COLS
.reg    row, col, rows, cols
        mv      row, tile / ceil_div(WIDTH, TILE_COLS) * TILE_ROWS
        mv      col, tile % ceil_div(WIDTH, TILE_COLS) * TILE_COLS
        mv      rows, min(HEIGHT - row, TILE_ROWS)
        mv      cols, min(WIDTH - col, TILE_COLS)
.endm
