; Flash attention in f16: o = softmax(q x k^T / sqrt(D)) x v for each head, with an online softmax.
;
; The scores are never stored. A tile of queries meets the keys a tile at a time, and keeps for each
; query the largest score so far, the sum of exp(score - largest), and the values weighted likewise.
; When the largest grows, both sums are first scaled down by exp(old - new).
;
; The cube runs a step ahead and a step behind the vector unit: during the softmax of key tile j, it
; works on the weighted values of tile j - 1 and the scores of tile j + 1. The scores go from L0C to
; UB and from UB to L1, so this needs a coupled core.
;
; In UB everything keeps the cube's nz layout: strips of 16 columns, each [queries, 16]. A value for
; each query is held in the same shape, 16 times over, so nearly every step is a dense element-wise
; instruction on a strip.
.include "sync.inc"
.include "cube.inc"

.equ    TILE, 128                       ; queries, keys, and the largest D
.equ    STRIPS, TILE / 16
.equ    STRIP, TILE * 16                ; elements

; dst = op(dst, src), a strip at a time, for the strips that hold `cols` columns.
.macro each_strip op, dst, src, cols
.for strip, 0, ceil_div(cols, 16)
        op.f32  dst[strip], dst[strip], src, count=rows * 16
.endfor
        pipe_barrier v
.endm

; The first strip of dst = all the strips of `scores`, combined by `op` in halves.
.macro fold_strips op, dst
        op.f32  dst, scores, scores[STRIPS / 2], count=STRIP * STRIPS / 2
        pipe_barrier v
.rept 2, i
.equ    HALF, STRIP * STRIPS / 4 >> i
        op.f32  dst, dst, dst + HALF * 4, count=HALF
        pipe_barrier v
.endr
.endm

; Every element of the strip dst = its row of the strip src, combined by the reduction `op`.
.macro across_strip op, dst, src
        op.f32  per_query, src, repeat=rows, mask=16, src_rs=2
        pipe_barrier v
.rept 2, i
        vbrcb.f32 dst + i * 32, per_query, repeat=TILE / 8, dst_bs=2, dst_rs=16
.endr
        pipe_barrier v
.endm

; MTE2: `count` keys of k or v, from key `first`, go to L1.
.macro load_keys dst, tensor, first, count, id
        wait_flag mte1, mte2, id
        load_tile f16, dst, tensor[head], first, 0, count, D, D
        handoff mte2, mte1, id
.endm

; Cube: scores0 = q x k^T for the keys from `first`. Event id 0 guards its buffers.
.macro multiply_scores first, count=min(N - first, TILE)
        load_keys k1, k, first, count, 0
        wait_flag m, mte1, 0
        feed_b_transposed f16, k0, k1, D, count
        set_flag mte1, mte2, 0
        handoff mte1, m, 0
        wait_flag v, m, 0
        mmad.f16 scores0, q0, k0, rows, D, count
        set_flag m, mte1, 0
        set_flag m, v, 0
.endm

; Cube: values0 = weights x v for the current keys. Event id 1 guards its buffers.
.macro multiply_values key
        handoff v, mte3, 1
        wait_flag mte1, mte3, 1
        copy_ub_to_l1 weights1, weights, align_up(rows, 16) * 32, bursts=STRIPS,
                src_stride=STRIP * 2
        set_flag mte3, v, 1
        handoff mte3, mte1, 1
        load_keys v1, v, key, keys, 1
        wait_flag m, mte1, 1
        feed_a  f16, weights0, weights1, rows, keys
        feed_b  f16, v0, v1, keys, D
        set_flag mte1, mte3, 1
        set_flag mte1, mte2, 1
        handoff mte1, m, 1
        wait_flag v, m, 1
        mmad.f16 values0, weights0, v0, rows, keys, D
        set_flag m, mte1, 1
        set_flag m, v, 1
.endm

; V: a product of the cube goes from L0C to `scores`, and the cube may reuse its place.
.macro fetch src, cols, id
        wait_flag m, v, id
        copy_l0c_to_ub.f32.f32 scores, src, rows, align_up(cols, 16), dst_rows=TILE
        set_flag v, m, id
        pipe_barrier v
.endm

; V: keys past the end get a score of -inf, and so no weight.
.macro mask_missing_keys
.if keys < TILE
.for strip, keys >> 4, STRIPS
        vdup.f32 scores[strip], -inf, repeat=rows, dst_rs=2,
                mask_lo=0xFFFF << max(keys - strip * 16, 0) & 0xFFFF
.endfor
        pipe_barrier v
.endif
.endm

; V: turns `scores` into `weights`, updates `shift` and `total`, and leaves in `shrink` the factor
; for what has been summed before.
.macro online_softmax
        mask_missing_keys
        wait_flag mte3, v, 1                            ; `spare` lies over `weights`
        fold_strips vmax, spare
        across_strip vcmax, spare, spare
        vmuls.f32 spare, spare, -1.0 / sqrt(D), count=rows * 16
        pipe_barrier v
        vmin.f32 spare, spare, shift, count=rows * 16
        pipe_barrier v
        vsub.f32 shrink, spare, shift, count=rows * 16
        pipe_barrier v
        vexp.f32 shrink, shrink, count=rows * 16
        vcopy.f32 shift, spare, count=rows * 16
.rept STRIPS, i                                         ; scores * scale + shift, in one pass
        vmadd.f32 scores[i], scales, spare, count=rows * 16, src0_rs=0
.endr
        pipe_barrier v
        vexp.f32 scores, scores, count=STRIP * STRIPS
        pipe_barrier v
        vconv.f16.f32 weights, scores, count=STRIP * STRIPS
        pipe_barrier v
        fold_strips vadd, scores
        vmadd.f32 total, shrink, scores, count=rows * 16                ; total * shrink + new
        pipe_barrier v
.endm

; V: adds the cube's weighted values to `output`.
.macro add_values
        fetch   values0, D, 1
        vadd.f32 output, output, scores, count=align_up(D, 16) * TILE
        pipe_barrier v
.endm

; V and MTE3: o = output / total, narrowed, with the strips joined into rows again.
.macro store_output
        across_strip vcadd, total, total
        each_strip vdiv, output, total, D
        wait_flag mte3, v, 1
.for strip, 0, ceil_div(D, 16)
        vconv.f16.f32 weights + strip * 32, output[strip], repeat=rows, mask=16,
                dst_rs=STRIPS, src_rs=2
.endfor
        pipe_barrier v
        handoff v, mte3, 1
        store_rows f16, o[head], weights, row, 0, rows, D, D, TILE * 2
        set_flag mte3, v, 1
.endm

.kernel flash_attention
.dim    HEADS, 2
.dim    M, 512                          ; queries
.dim    N, 512                          ; keys
.dim    D, 128
.in     q, f16[HEADS, M, D]
.in     k, f16[HEADS, N, D]
.in     v, f16[HEADS, N, D]
.out    o, f16[HEADS, M, D]
.require HEADS > 0 && M > 0 && N > 0 && D > 0, "the tensors must not be empty"
.require D <= TILE, "D must be at most 128"
.equ    TILES, ceil_div(M, TILE)        ; in a head
.blocks min(CORES, HEADS * TILES)
.buffer q1, l1, f16[TILE, TILE], layout=nz
.buffer k1, l1, f16[TILE, TILE], layout=nz
.buffer v1, l1, f16[TILE, TILE], layout=nz
.buffer weights1, l1, f16[TILE, TILE], layout=nz
.buffer q0, l0a, f16[TILE, TILE]
.buffer weights0, l0a, f16[TILE, TILE]
.buffer k0, l0b, f16[TILE, TILE]
.buffer v0, l0b, f16[TILE, TILE]
.buffer scores0, l0c, f32[TILE, TILE]
.buffer values0, l0c, f32[TILE, TILE]
.buffer spare, ub, f32[STRIPS / 2, TILE, 16], at=0
.buffer weights, ub, f16[STRIPS, TILE, 16], at=0
.buffer scores, ub, f32[STRIPS, TILE, 16]
.buffer output, ub, f32[STRIPS, TILE, 16]
.buffer shift, ub, f32[TILE, 16]        ; minus the largest scaled score so far
.buffer total, ub, f32[TILE, 16]        ; in 16 parts, which are added up only at the end
.buffer shrink, ub, f32[TILE, 16]
.buffer per_query, ub, f32[TILE]
.buffer scales, ub, f32[64]             ; 1 / sqrt(D) in every lane
.reg    head, row, rows, keys

        vdup.f32 scales, 1.0 / sqrt(D)
        prime_flags mte1, mte2, 3                       ; k1, v1 and q1
        prime_flags m, mte1, 3                          ; k0, weights0 with v0, and q0
        prime_flags v, m                                ; scores0 and values0
        prime_flags mte1, mte3, 1, first=1              ; weights1
        prime_flags mte3, v, 1, first=1                 ; weights

.for tile, block_idx, HEADS * TILES, BLOCKS
        mv      head, tile / TILES
        mv      row, tile % TILES * TILE
        mv      rows, min(M - row, TILE)
        wait_flag mte1, mte2, 2
        load_tile f16, q1, q[head], row, 0, rows, D, D
        handoff mte2, mte1, 2
        wait_flag m, mte1, 2
        feed_a  f16, q0, q1, rows, D                ; the queries stay in L0A
        set_flag mte1, mte2, 2
        vdup.f32 shift, inf, count=STRIP
        vdup.f32 total, 0.0, count=STRIP
        vdup.f32 output, 0.0, count=STRIP * STRIPS
        multiply_scores 0

.for key, 0, N, TILE
        mv      keys, min(N - key, TILE)
        fetch   scores0, keys, 0
  .if key + TILE < N
        multiply_scores key + TILE
  .endif
        online_softmax
  .if key > 0
        add_values
        each_strip vmul, output, shrink, D
  .endif
        multiply_values key
.endfor

        set_flag m, mte1, 2
        add_values
        store_output
.endfor

        drain_flags mte1, mte2, 3
        drain_flags m, mte1, 3
        drain_flags v, m
        drain_flags mte1, mte3, 1, first=1
        drain_flags mte3, v, 1, first=1
        halt
.end
