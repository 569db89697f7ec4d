; c = a x b on the vector unit, as a sum of outer products: a column of a times a row of b.
;
; One vmla does a whole outer product. Each repeat is a row of the tile: it reads the same 64
; elements of b (a repeat stride of 0), and one element of a in every lane (a datablock stride of
; 0, over a datablock that vbrcb has filled with it).
.include "sync.inc"
.include "tiles.inc"
.include "grid.inc"

.equ    TILE_M, 64
.equ    TILE_N, 64                      ; the lanes of an f32 repeat
.equ    TILE_K, 16                      ; one datablock of f16

.kernel matmul_vector
.dim    M, 256
.dim    N, 256
.dim    K, 256
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.equ    TILES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N)
.blocks min(CORES, TILES)
.buffer as, ub, f16[2, TILE_M, TILE_K]
.buffer bs, ub, f16[2, TILE_K, TILE_N]
.buffer spread, ub, f16[TILE_M, TILE_K, 16]             ; a datablock for each element of a
.buffer sums, ub, f32[TILE_M, TILE_N]
.reg    depth, slot

        prime_flags v, mte2

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
        vdup.f32 sums, 0.0, repeat=rows

.for pos, 0, K, TILE_K
        mv      depth, min(K - pos, TILE_K)
        wait_flag v, mte2, slot
        load_rows f16, as[slot], a, row, pos, rows, depth, K, TILE_K * 2
        load_rows f16, bs[slot], b, pos, col, depth, cols, N, TILE_N * 2
        handoff mte2, v, slot
        vbrcb.f16 spread, as[slot], repeat=rows * 2
        pipe_barrier v

.for i, 0, depth
        vmla.f32.f16 sums, bs[slot, i], spread[0, i], repeat=rows, mask=cols,
                src0_rs=0, src1_bs=0, src1_rs=TILE_K
        pipe_barrier v
.endfor

        set_flag v, mte2, slot
        next_slot slot
.endfor

        handoff v, mte3
        store_rows f32, c, sums, row, col, rows, cols, N, TILE_N * 4
        handoff mte3, v
.endfor

        drain_flags v, mte2
        halt
.end
