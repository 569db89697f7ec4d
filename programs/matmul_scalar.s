; c = a x b on the scalar unit, one multiply-add at a time: the baseline for the other two units.
;
; The loads go through the scalar cache, so the work is tiled to use each cache line many times.
; Stores to GM would go through it too, and on a real chip it is not coherent between cores, so the
; results are collected in UB and copied out.
.include "sync.inc"
.include "tiles.inc"

.equ    TILE_M, 64
.equ    TILE_N, 32                      ; a cache line of b

.kernel matmul_scalar
.dim    M, 64
.dim    N, 64
.dim    K, 64
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.blocks min(CORES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N))
.buffer sums, ub, f32[TILE_M, TILE_N]
.reg    index, row, col, rows, cols, i, j, pa, pb, a_end, b_step, x, y, sum

        ldarg   b_step, N * 2
        getspr  index, block_idx

tile:   next_tile index, row, col, rows, cols, M, N, TILE_M, TILE_N, done
        li      i, 0
line:   li      j, 0

column: add     x, row, i
        address_of pa, f16, a, x, 0, K
        add     x, col, j
        address_of pb, f16, b, 0, x, N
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

        madd    x, i, TILE_N, j
        st.f32  sum, sums + x * 4
        add     j, j, 1
        blt     j, cols, column
        add     i, i, 1
        blt     i, rows, line

        handoff s, mte3                 ; the scalar unit needs flags like any other pipe
        store_rows f32, c, sums, row, col, rows, cols, N, TILE_N * 4
        handoff mte3, s
        j       tile

done:   halt
.end
