; c = a x b, f16 into f32, for the chips without Fixpipe: results leave L0C through UB.
;
;     GM --MTE2--> L1 --MTE1--> L0A, L0B --M--> L0C --V--> UB --MTE3--> GM
;
; The 310, the 310P and the first 910 cannot change a layout on the way in or out, and copy only
; whole datablocks. So each group of 16 columns moves by itself, with a burst for each row.
.include "cube.inc"
.include "grid.inc"

.default TILE, 128

; MTE2: what load_tile does with one copy_nd_to_nz.
.macro load_groups dst, tensor, row, col, rows, cols, WIDTH
.for j, 0, cols, 16
        copy_gm_to_l1 dst + j * align_up(rows, 16) * 2, tensor[row, col + j], 32,
                bursts=rows, src_stride=WIDTH * 2
.endfor
.endm

.kernel matmul_ub
.sync   auto
.dim    M, 512
.dim    N, 512
.dim    K, 512
.in     a, f16[M, K]
.in     b, f16[K, N]
.out    c, f32[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.require N % 16 == 0 && K % 16 == 0, "N and K must be multiples of 16: pad the matrices"
.require N <= 1 << 19 && K <= 1 << 20, "a row must fit the gap between two bursts"
.equ    TILES, ceil_div(M, TILE) * ceil_div(N, TILE)
.blocks min(CORES, TILES)
.buffer a1, l1, f16[2, TILE, TILE], layout=nz
.buffer b1, l1, f16[2, TILE, TILE], layout=nz
.buffer a0, l0a, f16[2, TILE, TILE]
.buffer b0, l0b, f16[2, TILE, TILE]
.buffer sums, l0c, f32[TILE, TILE]
.buffer cs, ub, f32[TILE / 16, TILE, 16]                ; column groups, as L0C holds them
.reg    depth, slot

.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE, TILE
.for pos, 0, K, TILE
        mv      depth, min(K - pos, TILE)
        load_groups a1[slot], a, row, pos, rows, depth, K
        load_groups b1[slot], b, pos, col, depth, cols, N
        feed_a  f16, a0[slot], a1[slot], rows, depth
        feed_b  f16, b0[slot], b1[slot], depth, cols
        mmad.f16 sums, a0[slot], b0[slot], rows, depth, cols, acc=pos > 0
        xor     slot, slot, 1
.endfor
        copy_l0c_to_ub.f32.f32 cs, sums, rows, cols, dst_rows=TILE
.for j, 0, cols, 16
        copy_ub_to_gm c[row, col + j], cs[j / 16], 64, bursts=rows, dst_stride=N * 4
.endfor
.endfor
        halt
.end
