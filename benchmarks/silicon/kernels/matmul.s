; C = A x B with B stored as [N, K]. The defaults are the vendor's hand-scheduled kernel; other
; values imitate what its library is said to do.
.default SIZE, 8192                 ; M, N and K
.default TILE_M, 128
.default TILE_N, 256
.default BLOCK_M, 2048              ; one core's share of C in one round
.default BLOCK_N, 1536
.default ROUNDS, 1
.default A_DEPTH, 512               ; K extent of one chunk in L1
.default B_DEPTH, 256
.default BUFFERS, 2                 ; in L1, for each of A and B
.default UNIT_FLAGS, 1
.equ    STEP, 64
.equ    CORES_DOWN, SIZE / BLOCK_M / ROUNDS

.kernel matmul
.in     a, f16[SIZE, SIZE]
.in     b, f16[SIZE, SIZE]
.out    c, f16[SIZE, SIZE]
.blocks CORES_DOWN * ceil_div(SIZE, BLOCK_N)
.buffer a1, l1, f16[BUFFERS, TILE_M, A_DEPTH], layout=nz
.buffer b1, l1, f16[BUFFERS, TILE_N, B_DEPTH], layout=nz, at=256 * 1024
.buffer a0, l0a, f16[2, 256, STEP]
.buffer b0, l0b, f16[2, STEP, 256]
.buffer sums, l0c, f32[TILE_M, TILE_N]
.reg    top, first_col, last_col, row, last_row, col, k, half, t, u, started, hand_over
.reg    a_from, a_left, a_fills, a_drains, b_from, b_left, b_fills, b_drains

; Requests the next chunk of one operand, if the tile has one left. Its flags start at `id`.
.macro request chunks, from, left, fills, rows, depth, id
        beqz    left, none
        wait_flag mte1, mte2, fills + id
        copy_nd_to_nz.f16 chunks + fills * (rows * depth * 2), from, rows, depth, src_stride=SIZE
        set_flag mte2, mte1, fills + id
        xor     fills, fills, BUFFERS - 1
        add     from, from, depth * 2
        sub     left, left, 1
none:
.endm

.macro request_a
        request a1, a_from, a_left, a_fills, TILE_M, A_DEPTH, 0
.endm

.macro request_b
        request b1, b_from, b_left, b_fills, TILE_N, B_DEPTH, 2
.endm

; Leaves in `t` where step `k` lies in its chunk, and waits for the chunk on its first step.
.macro enter_chunk drains, depth, id
        and     t, k, depth - 1
        bnez    t, inside
        wait_flag mte2, mte1, drains + id
inside:
.endm

; With `k` past a step: frees a chunk that is used up, or else goes to `kept`.
.macro leave_chunk drains, depth, id, kept
        and     t, k, depth - 1
        bnez    t, kept
        set_flag mte1, mte2, drains + id
        xor     drains, drains, BUFFERS - 1
.endm

; Sets, or waits for, the flags that say that a buffer is free.
.macro free_flags wait
.rept 2, i
.if wait
        wait_flag m, mte1, i
        wait_flag mte1, mte2, i
        wait_flag mte1, mte2, i + 2
.else
        set_flag m, mte1, i
        set_flag mte1, mte2, i
        set_flag mte1, mte2, i + 2
.endif
.endr
.endm

        free_flags 0
        getspr  t, block_idx
        rem     top, t, CORES_DOWN
        mul     top, top, BLOCK_M
        div     first_col, t, CORES_DOWN
        mul     first_col, first_col, BLOCK_N
        add     last_col, first_col, BLOCK_N
        min     last_col, last_col, SIZE
round:  mv      col, first_col
        add     last_row, top, BLOCK_M
column: mv      row, top
tile:   ldarg   a_from, a
        madd    a_from, row, SIZE * 2, a_from
        ldarg   b_from, b
        madd    b_from, col, SIZE * 2, b_from
        li      a_left, SIZE / A_DEPTH
        li      b_left, SIZE / B_DEPTH
        request_a
        request_b
        li      k, 0

step:   wait_flag m, mte1, half
        enter_chunk a_drains, A_DEPTH, 0
        madd    u, a_drains, TILE_M * A_DEPTH * 2, a1
        load3d_a.f16 a0[half], u, 1, TILE_M, A_DEPTH, TILE_M, STEP, k_start=t
        enter_chunk b_drains, B_DEPTH, 2
        madd    t, b_drains, B_DEPTH, t
        madd    u, t, TILE_N * 2, b1
.rept STEP / 16, i
        load2d_b.f16 b0[half] + i * TILE_N * 32, u + i * TILE_N * 32, repeat=TILE_N / 16
.endr
        set_flag  mte1, m, half
        wait_flag mte1, m, half
        sltu    started, x0, k
        add     k, k, STEP
.if UNIT_FLAGS
        slt     hand_over, k, SIZE
        xor     hand_over, hand_over, 3
.endif
        mmad.f16 sums, a0[half], b0[half], TILE_M, STEP, TILE_N, acc=started, unit_flag=hand_over
        set_flag m, mte1, half
        xor     half, half, 1
.if BUFFERS == 2
        bnez    started, running
        request_b
        request_a
running:
.endif
        leave_chunk b_drains, B_DEPTH, 2, b_kept
        request_b
b_kept: leave_chunk a_drains, A_DEPTH, 0, a_kept
        request_a
a_kept: blt     k, SIZE, step

        ldarg   u, c
        madd    t, row, SIZE, col
        madd    u, t, 2, u
.if UNIT_FLAGS
        copy_l0c_to_gm.f16.f32 u, sums, TILE_M, TILE_N, dst_stride=SIZE, unit_flag=3
.else
        set_flag  m, fix, 0
        wait_flag m, fix, 0
        copy_l0c_to_gm.f16.f32 u, sums, TILE_M, TILE_N, dst_stride=SIZE
        set_flag  fix, m, 0
        wait_flag fix, m, 0
.endif
        add     row, row, TILE_M
        blt     row, last_row, tile
        add     col, col, TILE_N
        blt     col, last_col, column
        add     top, top, SIZE / ROUNDS
        blt     top, SIZE, round
        free_flags 1
        halt
.end
