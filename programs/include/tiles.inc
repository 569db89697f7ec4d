; Moving tiles of a row-major tensor between GM and UB, and helpers for loops made of labels.
;
; Parameters in capitals take launch expressions, and sizes take any integer expression.

; MTE2: the `rows` x `cols` tile at (`row`, `col`) of a tensor that is `WIDTH` wide goes to UB, its
; rows `pitch` bytes apart. The rest of each row's last 32-byte datablock gets `pad_value`.
.macro load_rows type, dst, tensor, row, col, rows, cols, WIDTH, pitch, l2=on, pad_value=0
        copy_gm_to_ub.type dst, tensor + (row * WIDTH + col) * sizeof(type), cols * sizeof(type),
                bursts=rows, src_stride=WIDTH * sizeof(type), dst_stride=pitch,
                pad_value=pad_value, l2=l2
.endm

; MTE3: the reverse of load_rows.
.macro store_rows type, tensor, src, row, col, rows, cols, WIDTH, pitch
        copy_ub_to_gm.type tensor + (row * WIDTH + col) * sizeof(type), src, cols * sizeof(type),
                bursts=rows, src_stride=pitch, dst_stride=WIDTH * sizeof(type)
.endm

; The macros below do for a loop of labels what `.for`, grid.inc and expressions do otherwise.
; Block i takes tiles i, i + BLOCKS, i + 2 * BLOCKS..., so a kernel is right for any number of
; blocks. Start `index` with `getspr index, block_idx`, and loop until the macro jumps to `done`.

; The block's next run of at most `STEP` out of `TOTAL` items: `size` of them, from `start`.
.macro next_span index, start, size, TOTAL, STEP, done
.reg    t
        ldarg   t, STEP
        mul     start, index, t
        ldarg   size, TOTAL
        bge     start, size, done
        sub     size, size, start
        min     size, size, t
        getspr  t, block_num
        add     index, index, t
.endm

; The block's next tile of a `HEIGHT` x `WIDTH` matrix: `rows` x `cols`, from (`row`, `col`).
; Tiles are numbered row by row, and those at the edges are smaller.
.macro next_tile index, row, col, rows, cols, HEIGHT, WIDTH, TILE_ROWS, TILE_COLS, done
.reg    t
        ldarg   t, ceil_div(HEIGHT, TILE_ROWS) * ceil_div(WIDTH, TILE_COLS)
        bge     index, t, done
        ldarg   t, ceil_div(WIDTH, TILE_COLS)
        div     row, index, t
        rem     col, index, t
        tile_extent row, rows, HEIGHT, TILE_ROWS
        tile_extent col, cols, WIDTH, TILE_COLS
        getspr  t, block_num
        add     index, index, t
.endm

; Turns `start` from a tile's number along an axis into its first item, and gives its `size`.
.macro tile_extent start, size, TOTAL, STEP
.reg    t
        ldarg   t, STEP
        mul     start, start, t
        ldarg   size, TOTAL
        sub     size, size, start
        min     size, size, t
.endm

; rd = the address of element (`row`, `col`) of a row-major tensor that is `WIDTH` wide.
.macro address_of rd, type, tensor, row, col, WIDTH
        mv      rd, tensor + (row * WIDTH + col) * sizeof(type)
.endm

; rd = `value` rounded up to a multiple of `step`, a constant power of two.
.macro round_up rd, value, step
.assert step > 0 && (step & (step - 1)) == 0, "round_up needs a power of two"
        mv      rd, value + step - 1
        and     rd, rd, -step
.endm
