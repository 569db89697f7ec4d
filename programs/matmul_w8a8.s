; A linear layer with 8-bit weights and activations (W8A8), on a split chip (--chip 910b):
;
;     y[m, n] = (x[m] . w[n]) * channel_scales[n] * token_scales[m], in f16
;
; The cube sums exactly in s32. Fixpipe applies each channel's scale on the way out, from a table in
; FB, so only f16 crosses to the vector cores, which apply each token's scale. A sum times its
; channel's scale must fit f16. A channel's scale is a u64 that holds the bits of an f32, of which
; Fixpipe ignores the low 13: in NumPy, scales.view(np.uint32).astype(np.uint64).
.include "cube.inc"
.include "grid.inc"

.equ    TILE_M, 128
.equ    TILE_N, 256
.equ    TILE_K, 128
.equ    HALF, TILE_M / 2                ; the rows of a tile that each vector core takes
.equ    FULL, 0                         ; cross-core counters for the two slots of the mailbox
.equ    FREE, 1

.kernel matmul_w8a8
.sync   auto
.dim    M, 256
.dim    N, 1024
.dim    K, 1024
.in     x, s8[M, K]
.in     w, s8[N, K]
.in     channel_scales, u64[N]
.in     token_scales, f32[M]
.out    y, f16[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.equ    TILES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N)
.blocks min(CORES, TILES)
.workspace mailbox, f16[BLOCKS, 2, TILE_M, TILE_N]
.buffer a1, l1, s8[2, TILE_M, TILE_K], layout=nz
.buffer b1, l1, s8[2, TILE_N, TILE_K], layout=nz
.buffer words1, l1, u64[TILE_N]
.buffer a0, l0a, s8[2, TILE_M, TILE_K]
.buffer b0, l0b, s8[2, TILE_K, TILE_N]
.buffer sums, l0c, s32[TILE_M, TILE_N]
.buffer words, fb, u64[TILE_N]
.buffer halves, ub, f16[2, HALF, TILE_N]
.buffer floats, ub, f32[HALF, TILE_N]
.buffer scales, ub, f32[2, HALF]
.buffer spread, ub, f32[HALF, 8]        ; each token's scale, filling a datablock
.reg    depth, slot, box

.entry cube
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
  .for pos, 0, K, TILE_K
        mv      depth, min(K - pos, TILE_K)
        load_tile s8, a1[slot], x, row, pos, rows, depth, K
        load_tile s8, b1[slot], w, col, pos, cols, depth, K
        feed_a  s8, a0[slot], a1[slot], rows, depth
        feed_b_transposed s8, b0[slot], b1[slot], depth, cols
        mmad.s8 sums, a0[slot], b0[slot], rows, depth, cols, acc=pos > 0
        xor     slot, slot, 1
  .endfor
        ; As a matrix of one row, the words may have any length; copy_gm_to_l1 takes whole datablocks.
        copy_nd_to_nz.u32 words1, channel_scales[col], 1, cols * 2, dst_rows=1
        copy_l1_to_fb words, words1, align_up(cols * 8, 128)
        cross_wait_flag FREE
        copy_l0c_to_gm.f16.s32 mailbox[block_idx, box], sums, rows, cols, dst_stride=TILE_N,
                scales=words
        cross_set_flag fix, group, FULL
        xor     box, box, 1
.endfor
        cross_wait_flag FREE                            ; leave no counter up
        cross_wait_flag FREE
        halt

.entry vector
        cross_set_flag mte2, group, FREE                ; both slots start free
        cross_set_flag mte2, group, FREE
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
        add     row, row, sub_block_idx * HALF
        mv      rows, min(rows - sub_block_idx * HALF, HALF)
        cross_wait_flag FULL
  .if rows > 0                                          ; a short tile may leave the second core none
        copy_gm_to_ub.f16 halves[box], mailbox[block_idx, box, sub_block_idx * HALF], cols * 2,
                bursts=rows, src_stride=TILE_N * 2, dst_stride=TILE_N * 2
        copy_gm_to_ub.f32 scales[box], token_scales[row], rows * 4
        vbrcb.f32 spread, scales[box], repeat=ceil_div(rows, 8)
        vconv.f32.f16 floats, halves[box], count=rows * TILE_N
    .for first, 0, cols, 64
        vmul.f32 floats[0, first], floats[0, first], spread, repeat=rows,
                dst_rs=TILE_N / 8, src0_rs=TILE_N / 8, src1_bs=0, src1_rs=1
    .endfor
        vconv.f16.f32 halves[box], floats, count=rows * TILE_N
        store_rows f16, y, halves[box], row, col, rows, cols, N, TILE_N * 2
  .endif
        cross_set_flag mte2, group, FREE
        xor     box, box, 1
.endfor
        halt
.end
