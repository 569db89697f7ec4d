; c = a x b on the scalar unit, one multiply-add at a time: the baseline for the other two units.
;
; The loads go through the scalar cache. Stores to GM would too, and that cache is not coherent
; between cores, so the results are collected in UB and copied out.
.include "sync.inc"
.include "tiles.inc"

.equ    TILE_N, 256

.kernel matmul_scalar
.dim    M, 64
.dim    N, 64
.dim    K, 64
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.blocks min(CORES, M * ceil_div(N, TILE_N))
.buffer sums, ub, f32[TILE_N]
.reg    index, row, col, rows, cols, i, pa, pb, a_end, b_step, x, y, sum

        ldarg   b_step, N * 2
        getspr  index, block_idx

tile:   next_tile index, row, col, rows, cols, M, N, 1, TILE_N, done
        li      i, 0

column: address_of pa, f16, a, row, 0, K
        address_of pb, f16, b, 0, col, N
        madd    pb, i, 2, pb
        ldarg   a_end, K * 2
        add     a_end, a_end, pa
        li.f32  sum, 0.0

term:   ld.f16  x, pa
        ld.f16  y, pb
        cvt.f32.f16 x, x
        cvt.f32.f16 y, y
        fmul.f32 x, x, y
        fadd.f32 sum, sum, x
        add     pa, pa, 2
        add     pb, pb, b_step
        bne     pa, a_end, term

        st.f32  sum, sums[i]
        add     i, i, 1
        blt     i, cols, column

        handoff s, mte3                 ; the scalar unit needs flags like any other pipe
        store_rows f32, c, sums, row, col, rows, cols, N, TILE_N * 4
        handoff mte3, s
        j       tile

done:   halt
.end
