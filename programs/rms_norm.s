; RMS norm along each row of an f16 matrix: y = x / sqrt(mean(x^2) + eps) * gamma.
;
; The squares are summed in f32, where they cannot overflow. As in Llama, a normalised row is rounded
; to f16 before gamma multiplies it.
.include "tiles.inc"
.include "vector.inc"

.default TILE, 16384                    ; elements in a slot
.equ    MAX_ROWS, 64                    ; rows in a tile
.assert TILE % 16 == 0, "TILE must be a multiple of 16, so that each slot starts on a datablock"

.kernel rms_norm
.sync   auto
.dim    R, 256
.dim    C, 4096
.in     x, f16[R, C]
.in     gamma, f16[C]
.out    y, f16[R, C]
.scalar eps, f32, 1e-6
.require R > 0 && C > 0, "x must not be empty"
.require C <= TILE, "a row must fit in a slot of TILE elements"
.blocks min(min(CORES, R), ceil_div(R * C, 4096))
.equ    PADDED, align_up(C, 16)         ; rows start on datablocks
.equ    ROWS, min(min(TILE / PADDED, MAX_ROWS), ceil_div(R, 2 * BLOCKS))
.buffer halves, ub, f16[2, TILE]
.buffer floats, ub, f32[TILE]
.buffer gammas, ub, f16[TILE]
.buffer roots, ub, f32[MAX_ROWS, 8]     ; each row's root mean square, and then its inverse
.buffer scratch, ub, f32[MAX_ROWS, 64]
.reg    rows, size, slot

        copy_gm_to_ub.f16 gammas, gamma, C * 2
.for row, block_idx * ROWS, R, BLOCKS * ROWS
        mv      rows, min(R - row, ROWS)
        mv      size, rows * PADDED
        load_rows f16, halves[slot], x, row, 0, rows, C, C, PADDED * 2

        vconv.f32.f16 floats, halves[slot], count=size
        vmul.f32 floats, floats, floats, count=size
        row_sum roots, floats, rows, C, PADDED * 4, scratch
        vmuls.f32 roots, roots, 1.0 / C, count=rows * 8
        vadds.f32 roots, roots, eps, count=rows * 8
        vsqrt.f32 roots, roots, count=rows * 8          ; vrsqrt is only good to 9 bits
        vdup.f32 scratch, 1.0, count=rows * 8           ; a multiply is four times as fast as a divide
        vdiv.f32 roots, scratch, roots, count=rows * 8

        ; Converting again is cheaper than the room for a second f32 copy.
        vconv.f32.f16 floats, halves[slot], count=size
        apply_per_row vmul, floats, floats, roots, rows, C, PADDED * 4
        vconv.f16.f32 halves[slot], floats, count=size
  .for start, 0, size, PADDED
        vmul.f16 halves[slot, start], halves[slot, start], gammas, count=C
  .endfor

        store_rows f16, y, halves[slot], row, 0, rows, C, C, PADDED * 2
        xor     slot, slot, 1
.endfor
        halt
.end
