; The K largest of each row's 1024 scores, and their indices. A core takes consecutive rows, two
; at a time, in two sets of buffers.
.default ROWS, 2304                 ; a multiple of twice the blocks
.default K, 1000                    ; a multiple of 8
.equ    COLS, 1024
.equ    PITCH, 1280

.kernel topk
.in     x, f32[ROWS, PITCH]
.const  ramp, u32[COLS], iota
.out    best, f32[ROWS, K]
.out    places, u32[ROWS, K]
.blocks CORES
.buffer indices, ub, u32[COLS]
.buffer scores, ub, f32[2, 2, COLS]
.buffer sorted, ub, u32[2, 2 * COLS]        ; records of a score and an index
.buffer merged, ub, u32[2 * COLS]
.buffer chosen, ub, u32[2, 2 * COLS]
.buffer results, ub, u32[2, 2, 2, COLS]     ; by set, then scores or indices, then row
.reg    row, end, slot, at, in, out

.macro copy_records dst, src, count
        pipe_barrier v
        copy_ub_to_ub dst, src, count * 8
        pipe_barrier v
.endm

; Merges each four neighbouring lists of `length` records.
.macro merge_fours lists, length
        vmrgsort.f32 merged, lists, length, lists + length * 8, length,
                     src2=lists + length * 16, len2=length, src3=lists + length * 24, len3=length,
                     repeat=COLS / 4 / length
        copy_records lists, merged, COLS
.endm

        ldarg   at, ramp
        copy_gm_to_ub indices, at, COLS * 4
        getspr  row, block_idx
        ldarg   end, ROWS / BLOCKS
        mul     row, row, end
        add     end, end, row
.rept 2, i
        set_flag v, mte2, i
        set_flag mte3, v, i
.endr
pair:   ldarg   at, x
        madd    at, row, PITCH * 4, at
        madd    in, slot, COLS * 8, scores
        madd    out, slot, COLS * 16, results
        wait_flag v, mte2, slot
        copy_gm_to_ub in, at, COLS * 4, bursts=2, src_stride=PITCH * 4
        set_flag  mte2, v, slot
        wait_flag mte2, v, slot
.rept 2, r
        vsort32.f32 sorted[r], in + r * COLS * 4, indices, repeat=COLS / 32
        pipe_barrier v
.endr
        set_flag v, mte2, slot
.rept 2, r
        merge_fours sorted[r], 32
        merge_fours sorted[r], 128
        vmrgsort.f32 merged, sorted[r], COLS / 2, sorted[r] + COLS * 4, COLS / 2
        copy_records sorted[r], merged, COLS
        copy_records chosen[r], sorted[r], K
.endr
        wait_flag mte3, v, slot
.rept 2, r
        vcompress.u32 out + r * COLS * 4, chosen[r], pattern=even, repeat=COLS / 32
        pipe_barrier v
.endr
.rept 2, r
        vcompress.u32 out + (2 + r) * COLS * 4, chosen[r], pattern=odd, repeat=COLS / 32
        pipe_barrier v
.endr
        set_flag  v, mte3, slot
        wait_flag v, mte3, slot
        ldarg   at, best
        madd    at, row, K * 4, at
        copy_ub_to_gm at, out, K * 4, bursts=2, src_stride=COLS * 4
        ldarg   at, places
        madd    at, row, K * 4, at
        copy_ub_to_gm at, out + COLS * 8, K * 4, bursts=2, src_stride=COLS * 4
        set_flag mte3, v, slot
        xor     slot, slot, 1
        add     row, row, 2
        blt     row, end, pair
.rept 2, i
        wait_flag v, mte2, i
        wait_flag mte3, v, i
.endr
        halt
.end
