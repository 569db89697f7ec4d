; c = a x b on the cube, f16 into f32, for any M, N and K: tiled, double-buffered, over many blocks.
;
; Each block takes TILE_M x TILE_N tiles of c. A tile's sums stay in L0C while a and b pass through
; in steps of TILE_K:
;
;     GM --MTE2--> L1 --MTE1--> L0A, L0B --M--> L0C --FIX--> GM
;
; L1, L0A and L0B have two slots each, so three pipes work at once: while the cube multiplies one
; step, MTE1 feeds it the next and MTE2 fetches the one after. Every buffer is guarded by two flags:
; a handoff says that it is full, and a flag in the other direction says that it is free again.
.include "sync.inc"
.include "cube.inc"
.include "grid.inc"

.default TILE_M, 128
.default TILE_N, 256
.default TILE_K, 64
.default BUFFERS, 2
.assert TILE_M % 16 == 0 && TILE_N % 16 == 0 && TILE_K % 16 == 0, "tiles must be multiples of 16"

.kernel matmul
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.equ    TILES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N)
.blocks min(CORES, TILES)
.buffer a1, l1, f16[BUFFERS, TILE_M, TILE_K], layout=nz
.buffer b1, l1, f16[BUFFERS, TILE_K, TILE_N], layout=nz
.buffer a0, l0a, f16[BUFFERS, TILE_M, TILE_K]
.buffer b0, l0b, f16[BUFFERS, TILE_K, TILE_N]
.buffer sums, l0c, f32[TILE_M, TILE_N]
.reg    depth, started, slot

        prime_flags mte1, mte2, BUFFERS                 ; L1 starts free,
        prime_flags m, mte1, BUFFERS                    ; and L0A and L0B,
        prime_flags fix, m, 1                           ; and L0C

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N        ; its corner in c, its size
        li      started, 0
        wait_flag fix, m, 0                             ; the last tile has left L0C

.for pos, 0, K, TILE_K
        mv      depth, min(K - pos, TILE_K)

        ; MTE2: fetch a piece of a and of b, cutting them into fractals on the way.
        wait_flag mte1, mte2, slot
        load_tile f16, a1[slot], a, row, pos, rows, depth, K
        load_tile f16, b1[slot], b, pos, col, depth, cols, N
        handoff mte2, mte1, slot

        ; MTE1: put the fractals in the order that the cube reads them.
        wait_flag m, mte1, slot
        feed_a  f16, a0[slot], a1[slot], rows, depth
        feed_b  f16, b0[slot], b1[slot], depth, cols
        set_flag mte1, mte2, slot
        handoff mte1, m, slot

        ; M: an mmad. The first step starts from zero, and the others add to it.
        accumulate f16, sums, a0[slot], b0[slot], rows, depth, cols, started
        set_flag m, mte1, slot
        next_slot slot, BUFFERS
.endfor

        ; FIX: write the tile out, row-major again.
        handoff m, fix
        store_tile f32, c, sums, row, col, rows, cols, N
        set_flag fix, m, 0
.endfor

        drain_flags mte1, mte2, BUFFERS
        drain_flags m, mte1, BUFFERS
        drain_flags fix, m, 1
        halt
.end
