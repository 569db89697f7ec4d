; c = a x b on the scalar unit, one multiply-add at a time: the baseline for the other two units.
;
; The loads go through the scalar cache, so the work is tiled to use each cache line many times.
; Stores to GM would go through it too, and on a real chip it is not coherent between cores, so the
; results are collected in UB and copied out.
.include "sync.inc"
.include "tiles.inc"
.include "grid.inc"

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
.equ    TILES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N)
.blocks min(CORES, TILES)
.buffer sums, ub, f32[TILE_M, TILE_N]
.reg    pb, x, y, sum

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
.for i, 0, rows
.for j, 0, cols
        li.f32  sum, 0.0
        mv      pb, b[0, col + j]
.for pa, a[row + i], a[row + i + 1], 2  ; pointers, so that the loop has no multiplication
        ld.f16  x, pa
        ld.f16  y, pb
        cvt.f32.f16 x, x
        cvt.f32.f16 y, y
        fmul.f32 x, x, y
        fadd.f32 sum, sum, x
        add     pb, pb, N * 2
.endfor
        st.f32  sum, sums[i, j]
.endfor
.endfor

        handoff s, mte3                 ; the scalar unit needs flags like any other pipe
        store_rows f32, c, sums, row, col, rows, cols, N, TILE_N * 4
        handoff mte3, s
.endfor
        halt
.end
