; c = relu(a x b + bias), fused: each tile goes from L0C to UB while the cube works on the next.
;
; L0C holds two tiles, so the vector unit's epilogue hides behind the cube. The L0C to UB path needs
; a coupled core. With -D FUSED=0 the product takes the long way instead: all of it out to GM, then
; back in for a second pass.
.include "matmul.inc"
.include "grid.inc"

.default FUSED, 1
.equ    TILE, 128
.equ    PITCH, TILE / 8 + 1             ; datablocks in a row of `result`: odd, to use every bank

; MTE2: the tile's part of the bias goes to `biases`, once the last tile is done with that.
.macro load_bias col, cols
        wait_flag v, mte2, slot
        copy_gm_to_ub biases[slot], bias[col], cols * 4
.endm

.macro store_result row, col, rows, cols
        set_flag v, mte2, slot
        next_slot slot
        handoff v, mte3
        store_rows f32, c, result, row, col, rows, cols, N, PITCH * 32
        set_flag mte3, v, 0
.endm

; The sums arrive as strips of 16 columns, two datablocks wide. A repeat takes the same datablock
; from each of 8 rows of a strip, adds one datablock of the bias to all, and spreads them over 8
; row-major rows.
.macro fused_epilogue sums, row, col, rows, cols
        load_bias col, cols
        copy_l0c_to_ub.f32.f32 product, sums, rows, align_up(cols, 16), dst_rows=TILE
        pipe_barrier v
        handoff mte2, v, slot
        wait_flag mte3, v, 0
.for strip, 0, cols, 16
.rept 2, half
        vaddrelu.f32 result[0, strip + half * 8], product[strip * TILE + half * 8],
                biases[slot, strip + half * 8], repeat=ceil_div(rows, 8),
                dst_bs=PITCH, dst_rs=PITCH * 8, src0_bs=2, src0_rs=16, src1_bs=0, src1_rs=0
.endr
.endfor
        pipe_barrier v
        store_result row, col, rows, cols
.endm

.macro store_product sums, row, col, rows, cols
        store_tile f32, plain, sums, row, col, rows, cols, N
.endm

; Each block reads back the very tiles that it wrote, so it need not wait for the others.
.macro second_pass
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE, TILE
        load_bias col, cols
        load_rows f32, product, plain, row, col, rows, cols, N, TILE * 4
        handoff mte2, v, slot
        wait_flag mte3, v, 0
.rept TILE / 64, i
        vaddrelu.f32 result[0, i * 64], product + i * 256, biases[slot, i * 64], repeat=rows,
                dst_rs=PITCH, src0_rs=TILE / 8, src1_rs=0
.endr
        handoff v, mte2, 2
        store_result row, col, rows, cols
.endfor
.endm

.kernel matmul_bias_relu
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, f16[M, K]
.in     b, f16[K, N]
.in     bias, f32[N]
.out    c, f32[M, N]
.equ    TILES, ceil_div(M, TILE) * ceil_div(N, TILE)
.blocks min(CORES, TILES)
.buffer product, ub, f32[TILE * TILE]
.buffer result, ub, f32[TILE, PITCH * 8]
.buffer biases, ub, f32[2, TILE]
.reg    slot

        prime_flags v, mte2
        prime_flags mte3, v, 1
.if FUSED
        tiled_matmul f16, a, b, M, N, K, fused_epilogue, TILE, TILE, 128, reader=v
.else
.workspace plain, f32[M, N]
        tiled_matmul f16, a, b, M, N, K, store_product, TILE, TILE, 128
        handoff fix, mte2
        second_pass
.endif
        drain_flags v, mte2
        drain_flags mte3, v, 1
        halt
.end
