; Cutting a tensor into tiles, and sharing them among the blocks.
;
; Block i takes tiles i, i + BLOCKS, i + 2 * BLOCKS..., so a kernel is right for any number of
; blocks. Start `index` with `getspr index, block_idx`, and loop until the macro jumps to `done`.
; Parameters in capitals take launch expressions.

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
.reg    t
        ldarg   t, WIDTH
        madd    t, t, row, col
        ldarg   rd, tensor
        madd    rd, t, sizeof(type), rd
.endm

; rd = `value` rounded up to a multiple of `step`, a constant power of two.
.macro round_up rd, value, step
.assert step > 0 && (step & (step - 1)) == 0, "round_up needs a power of two"
        mv      rd, value
        add     rd, rd, step - 1
        and     rd, rd, -step
.endm

; MTE2: the `rows` x `cols` tile at (`row`, `col`) of a tensor that is `WIDTH` wide goes to UB, its
; rows `pitch` bytes apart. The rest of each row's last 32-byte block is zeroed.
.macro load_rows type, dst, tensor, row, col, rows, cols, WIDTH, pitch, l2=on
.reg    from, stride
        address_of from, type, tensor, row, col, WIDTH
        ldarg   stride, WIDTH * sizeof(type)
        copy_gm_to_ub.type dst, from, cols * sizeof(type), bursts=rows, src_stride=stride,
                dst_stride=pitch, pad_value=0, l2=l2
.endm

; MTE3: the reverse of load_rows.
.macro store_rows type, tensor, src, row, col, rows, cols, WIDTH, pitch
.reg    to, stride
        address_of to, type, tensor, row, col, WIDTH
        ldarg   stride, WIDTH * sizeof(type)
        copy_ub_to_gm.type to, src, cols * sizeof(type), bursts=rows, src_stride=pitch,
                dst_stride=stride
.endm
