; Reads a matrix tile by tile into one buffer, with no waits and no arithmetic.
.default ROWS, 12288
.default COLS, 12288
.default TILE_ROWS, 64
.default TILE_COLS, 1024
.default TO_L1, 0                   ; 1: cube cores and copy_nd_to_nz; 0: vector cores
.default SLICES, 1                  ; the band is cut into this many ranges of columns...
.default PASSES, 1                  ; ...and each is read this often before the next
.default SHARED, 0                  ; 1: every core reads every band, past L2
.default ROTATED, 0                 ; 1: with SHARED, core c starts at band c

.kernel load
.in     x, f16[ROWS, COLS]
.blocks CORES
.reg    base, band_rows, bands, band, bands_left, slice, slice_end, passes, row, row_end, col
.reg    cols, from

.macro load_tile policy
.if TO_L1
        copy_nd_to_nz.f16 L1_BASE, from, TILE_ROWS, cols, src_stride=COLS, l2=policy
.else
        copy_gm_to_ub UB_BASE, from, cols * 2, bursts=TILE_ROWS, src_stride=COLS * 2, l2=policy
.endif
.endm

        ldarg   base, x
        ldarg   band_rows, ROWS / BLOCKS
        ldarg   bands, BLOCKS
        ldarg   bands_left, SHARED * (BLOCKS - 1) + 1
.if ROTATED || !SHARED
        getspr  band, block_idx
.endif
next_band:
        li      slice, 0
next_slice:
        add     slice_end, slice, COLS / SLICES
        li      passes, PASSES
next_pass:
        mul     row, band, band_rows
        add     row_end, row, band_rows
next_row:
        mv      col, slice
        madd    from, row, COLS, col
        madd    from, from, 2, base
next_tile:
        sub     cols, slice_end, col
        min     cols, cols, TILE_COLS
.if SHARED
        load_tile bypass
.else
        load_tile on
.endif
        add     from, from, TILE_COLS * 2
        add     col, col, TILE_COLS
        blt     col, slice_end, next_tile
        add     row, row, TILE_ROWS
        blt     row, row_end, next_row
        sub     passes, passes, 1
        bnez    passes, next_pass
        mv      slice, slice_end
        blt     slice, COLS, next_slice
        add     band, band, 1
        rem     band, band, bands
        sub     bands_left, bands_left, 1
        bnez    bands_left, next_band
        halt
.end
