; A linear layer with 4-bit weights and f16 activations (W4A16), on a split chip (--chip 910b):
;
;     y = x x (w * scales), with one scale for each column and each GROUP rows of w
;
; w holds two s4 in each byte, the even column in the low bits. The cube cannot multiply s4 by f16,
; so the vector cores turn w into f16, one group of rows at a time, and pass it to the cube core
; through a mailbox in GM. The mailbox is small enough to stay in L2, so HBM moves only the 4 bits.
.include "cube.inc"
.include "grid.inc"

.equ    GROUP, 128
.equ    TILE_M, 128
.equ    TILE_N, 128
.equ    HALF, GROUP / 2                 ; the rows of a group that each vector core takes
.equ    BOXES, 4                        ; slots of the mailbox, which hide a signal's latency
.equ    FULL, 0                         ; cross-core counters for them
.equ    FREE, 1

.kernel matmul_w4a16
.sync   auto
.dim    M, 16
.dim    N, 2048
.dim    K, 1024
.in     x, f16[M, K]
.in     w, u8[K, ceil_div(N, 2)]
.in     scales, f16[ceil_div(K, GROUP), N]
.out    y, f16[M, N]
.require M > 0 && N > 0 && K > 0, "the matrices must not be empty"
.equ    TILES, ceil_div(M, TILE_M) * ceil_div(N, TILE_N)
.blocks min(CORES, TILES)
.workspace mailbox, f16[BLOCKS, BOXES, GROUP, TILE_N]
.buffer a1, l1, f16[2, TILE_M, GROUP], layout=nz
.buffer b1, l1, f16[2, GROUP, TILE_N], layout=nz
.buffer a0, l0a, f16[2, TILE_M, GROUP]
.buffer b0, l0b, f16[2, GROUP, TILE_N]
.buffer sums, l0c, f32[TILE_M, TILE_N]
.buffer packed, ub, s4[2, HALF, TILE_N]
.buffer factors, ub, f16[2, TILE_N]
.buffer weights, ub, f16[2, HALF, TILE_N]
.reg    first, depth, slot, box

.entry cube
.rept BOXES
        cross_set_flag mte2, group, FREE
.endr
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
  .for pos, 0, K, GROUP
        mv      depth, min(K - pos, GROUP)
        load_tile f16, a1[slot], x, row, pos, rows, depth, K
        cross_wait_flag FULL
        copy_nd_to_nz.f16 b1[slot], mailbox[block_idx, box], depth, cols, src_stride=TILE_N
        cross_set_flag mte2, group, FREE
        feed_a  f16, a0[slot], a1[slot], rows, depth
        feed_b  f16, b0[slot], b1[slot], depth, cols
        mmad.f16 sums, a0[slot], b0[slot], rows, depth, cols, acc=pos > 0
        xor     slot, slot, 1
        mv      box, (box + 1) % BOXES
  .endfor
        store_tile f16, y, sums, row, col, rows, cols, N
.endfor
        halt

.entry vector
.for tile, block_idx, TILES, BLOCKS
        locate  tile, row, col, rows, cols, M, N, TILE_M, TILE_N
  .for pos, 0, K, GROUP
        ; The last group may leave the second core no rows. Its instructions then do nothing.
        mv      first, min(pos + sub_block_idx * HALF, K)
        mv      depth, min(K - first, HALF)
        copy_gm_to_ub packed[slot], w[first, col / 2], ceil_div(cols, 2), bursts=depth,
                src_stride=ceil_div(N, 2), dst_stride=TILE_N / 2
        copy_gm_to_ub.f16 factors[slot], scales[pos / GROUP, col], cols * 2
        vconv.f16.s4 weights[slot], packed[slot], repeat=depth  ; a repeat is one row
        vmul.f16 weights[slot], weights[slot], factors[slot], repeat=depth, src1_rs=0
        cross_wait_flag FREE
        copy_ub_to_gm.f16 mailbox[block_idx, box, sub_block_idx * HALF], weights[slot], cols * 2,
                bursts=depth, src_stride=TILE_N * 2, dst_stride=TILE_N * 2
        cross_set_flag mte3, group, FULL
        xor     slot, slot, 1
        mv      box, (box + 1) % BOXES
  .endfor
.endfor
.rept BOXES
        cross_wait_flag FREE                            ; leave no counter up
.endr
        halt
.end
