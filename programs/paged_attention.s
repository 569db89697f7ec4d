; One decoding step of attention over a paged KV cache, with grouped heads (--chip 910b):
;
;     o[b, h] = softmax(q[b, h] . K / sqrt(D)) x V, over the first lengths[b] tokens of sequence b
;
; Token t of sequence b is row t % PAGE of the page table[b, t / PAGE]. HEADS / KV_HEADS query heads
; share each head of the cache, so a piece of work is one sequence and one such group, and reads its
; keys and values once. A sequence with no tokens gives zeros.
;
; The cube core writes a group's scores to GM, the vector cores turn them into weights, and the cube
; core multiplies those by the values. It scores the next group while it waits for the weights.
.include "cube.inc"
.include "vector.inc"

.equ    STEP, 128                       ; tokens in one mmad
.equ    MAX_GROUP, 64
.equ    MAX_D, 128
.equ    MAX_TOKENS, 32768               ; a row of scores must fit in UB
.equ    SCORED, 0                       ; cross-core counters
.equ    WEIGHED, 1

; Sets `sequence`, `head` and `length` for a piece of work.
.macro find_work item
        mv      sequence, item / KV_HEADS
        mv      head, item % KV_HEADS
        ld.s32  length, lengths[sequence]
        mv      length, min(length, CAPACITY)
.endm

; MTE2: `count` tokens from `start` on become one nz tile, with a copy for each page that they touch.
.macro load_tokens dst, cache, start, count
.reg    done, page, place, todo
        li      done, 0
  .while done < count
        ld.s32  page, table[sequence, (start + done) / PAGE]
        mv      place, (start + done) % PAGE
        mv      todo, min(count - done, PAGE - place)
        copy_nd_to_nz.f16 dst + done * 32, cache[page, place, head], todo, D,
                src_stride=KV_HEADS * D, dst_rows=align_up(count, 16)
        add     done, done, todo
  .endwhile
.endm

.kernel paged_attention
.sync   auto
.dim    B, 8
.dim    HEADS, 32
.dim    KV_HEADS, 8
.dim    D, 128
.dim    PAGES, 64                       ; in the cache
.dim    PAGE, 128                       ; tokens in a page
.dim    TABLE, 8                        ; the most pages of one sequence
.in     q, f16[B, HEADS, D]
.in     k_cache, f16[PAGES, PAGE, KV_HEADS, D]
.in     v_cache, f16[PAGES, PAGE, KV_HEADS, D]
.in     table, s32[B, TABLE]
.in     lengths, s32[B]
.out    o, f16[B, HEADS, D]
.require B > 0 && HEADS > 0 && KV_HEADS > 0 && D > 0, "q must not be empty"
.require PAGES > 0 && PAGE > 0 && TABLE > 0, "the cache and its table must not be empty"
.require HEADS % KV_HEADS == 0, "HEADS must be a multiple of KV_HEADS"
.equ    GROUP, HEADS / KV_HEADS
.equ    CAPACITY, TABLE * PAGE
.equ    ITEMS, B * KV_HEADS
.require GROUP <= MAX_GROUP, "at most 64 heads can share one of the cache"
.require D <= MAX_D, "D must be at most 128"
.require KV_HEADS * D <= 65535, "a token of the cache must have at most 65535 elements"
.require CAPACITY <= MAX_TOKENS, "a sequence must have room for at most 32768 tokens"
.blocks min(CORES, ITEMS)
.workspace scores, f32[BLOCKS, 2, GROUP, CAPACITY]
.workspace weights, f16[BLOCKS, 2, GROUP, CAPACITY]
.buffer q1, l1, f16[MAX_GROUP, MAX_D], layout=nz
.buffer p1, l1, f16[2, MAX_GROUP, STEP], layout=nz
.buffer kv1, l1, f16[2, STEP, MAX_D], layout=nz
.buffer q0, l0a, f16[MAX_GROUP, MAX_D]
.buffer p0, l0a, f16[2, MAX_GROUP, STEP]
.buffer kv0, l0b, f16[2, STEP, MAX_D]
.buffer products, l0c, f32[2, MAX_GROUP, STEP]
.buffer sums, l0c, f32[MAX_GROUP, MAX_D]
.buffer row, ub, f32[MAX_TOKENS]
.buffer total, ub, f32[8, 8]
.buffer scratch, ub, f32[8, 64]
.reg    sequence, head, length, count, slot, box

.entry cube
.for item, block_idx, ITEMS + BLOCKS, BLOCKS
  .if item < ITEMS
        find_work item
        copy_nd_to_nz.f16 q1, q[sequence, head * GROUP], GROUP, D
        feed_a  f16, q0, q1, GROUP, D
    .for start, 0, length, STEP
        mv      count, min(length - start, STEP)
        load_tokens kv1[slot], k_cache, start, count
        feed_b_transposed f16, kv0[slot], kv1[slot], D, count
        mmad.f16 products[slot], q0, kv0[slot], GROUP, D, count
        copy_l0c_to_gm.f32.f32 scores[block_idx, box, 0, start], products[slot], GROUP, count,
                dst_stride=CAPACITY
        xor     slot, slot, 1
    .endfor
        cross_set_flag fix, group, SCORED
  .endif
        xor     box, box, 1
  .if item >= BLOCKS                                    ; finish the piece before this one
        find_work item - BLOCKS
        cross_wait_flag WEIGHED
    .for start, 0, length, STEP
        mv      count, min(length - start, STEP)
        copy_nd_to_nz.f16 p1[slot], weights[block_idx, box, 0, start], GROUP, count,
                src_stride=CAPACITY
        load_tokens kv1[slot], v_cache, start, count
        feed_a  f16, p0[slot], p1[slot], GROUP, count
        feed_b  f16, kv0[slot], kv1[slot], count, D
        mmad.f16 sums, p0[slot], kv0[slot], GROUP, count, D, acc=start > 0
        xor     slot, slot, 1
    .endfor
    .if length <= 0
        fill_l0a.f16 p0[slot], 0.0, MAX_GROUP * 32
        fill_l0b.f16 kv0[slot], 0.0, MAX_D * 32
        mmad.f16 sums, p0[slot], kv0[slot], GROUP, 16, D
    .endif
        copy_l0c_to_gm.f16.f32 o[sequence, head * GROUP], sums, GROUP, D
  .endif
.endfor
        halt

.entry vector
.for item, block_idx, ITEMS, BLOCKS
        find_work item
        cross_wait_flag SCORED
  .if length > 0
    .for member, sub_block_idx, GROUP, 2
        copy_gm_to_ub.f32 row, scores[block_idx, box, member], length * 4
        vmuls.f32 row, row, 1.0 / sqrt(D), count=length
        row_max total, row, 1, length, 0, scratch
        vsub.f32 row, row, total, count=length, src1_bs=0, src1_rs=0
        vexp.f32 row, row, count=length
        row_sum total, row, 1, length, 0, scratch
        vdiv.f32 row, row, total, count=length, src1_bs=0, src1_rs=0
        vconv.f16.f32 row, row, count=length
        copy_ub_to_gm.f16 weights[block_idx, box, member], row, length * 2
    .endfor
  .endif
        cross_set_flag mte3, group, WEIGHED
        xor     box, box, 1
.endfor
        halt
.end
