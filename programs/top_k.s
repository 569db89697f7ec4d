; The k largest values of each row of an f32 matrix, in descending order, and where they stand.
;
; The sorting instructions work on 8-byte records of a score and an index. A row is read in chunks.
; vsort32 sorts a chunk into runs of 32, and vmrgsort merges four runs at a time until one is left.
; That run is merged with the best so far. Only the first k records of a run can matter, so no merge
; reads more. Equal values keep their order.
.include "sync.inc"
.include "tiles.inc"

.equ    CHUNK, 2048                     ; 32 * 4 * 4 * 4

; rd = how many records to take from run number `i` after `start`: none, if it is past the end.
.macro run_length rd, i
        madd    rd, run, -i, size
        sub     rd, rd, start
        min     rd, rd, run
        min     rd, rd, keep
        max     rd, rd, 0
.endm

; Merges the four runs that begin at record `start`.
.macro merge_four
.reg    dst, a, b, c, d, na, nb, nc, nd
        madd    dst, start, 8, to
        madd    a, start, 8, from
        madd    b, run, 8, a
        madd    c, run, 8, b
        madd    d, run, 8, c
        run_length na, 0
        run_length nb, 1
        run_length nc, 2
        run_length nd, 3
        vmrgsort.f32 dst, a, na, b, nb, src2=c, len2=nc, src3=d, len3=nd
.endm

.macro swap a, b
        mv      t, a
        mv      a, b
        mv      b, t
.endm

.kernel top_k
.dim    R, 64
.dim    C, 5000
.dim    k, 8
.in     x, f32[R, C]
.out    values, f32[R, k]
.out    indices, u32[R, k]
.require R > 0 && C > 0, "x must not be empty"
.require k <= C, "k must not exceed the length of a row"
.require k <= CHUNK, "k must be at most 2048"
.blocks min(CORES, R)
.const  counting, s32[CHUNK], iota
.buffer scores, ub, f32[2, CHUNK]
.buffer steps, ub, s32[CHUNK]           ; 0, 1, 2...
.buffer places, ub, s32[CHUNK]          ; the chunk's indices, and later offsets for vgather
.buffer runs, ub, u32[2, CHUNK, 2]      ; merging goes back and forth between the two halves
.buffer bests, ub, u32[2, 2 * CHUNK, 2] ; and so does the best so far
.buffer results, ub, u32[2, CHUNK]      ; values, then indices
.reg    row, col, size, keep, slot, t
.reg    from, to, run, start, best, spare, found

        ldarg   t, counting
        copy_gm_to_ub steps, t, sizeof(steps)           ; the first chunk's handoff covers this too
        ldarg   keep, k
        li      from, runs[0]
        li      to, runs[1]
        li      best, bests[0]
        li      spare, bests[1]
        prime_flags v, mte2
        prime_flags mte3, v, 1
        getspr  row, block_idx

next_row:
        ldarg   t, R
        bge     row, t, done
        li      col, 0
        li      found, 0

chunk:  ldarg   size, C
        sub     size, size, col
        min     size, size, CHUNK
        wait_flag v, mte2, slot
        address_of t, f32, x, row, col, C
        copy_gm_to_ub.f32 scores[slot], t, size * 4, pad_value=-inf
        handoff mte2, v, slot

        ; Pad to a whole run with -inf, which sorts last, and sort each run.
        round_up start, size, 8
        round_up run, size, 32
        sub     t, run, start
        madd    start, slot, CHUNK, start
        vdup.f32 scores + start * 4, -inf, count=t
        vadds.s32 places, steps, col, count=run
        pipe_barrier v
        div     t, run, 32
        vsort32.f32 from, scores[slot], places, repeat=t
        set_flag v, mte2, slot
        next_slot slot
        pipe_barrier v

        li      run, 32
pass:   bge     run, size, sorted
        li      start, 0
four:   merge_four
        madd    start, run, 4, start
        blt     start, size, four
        pipe_barrier v
        swap    from, to
        mul     run, run, 4
        j       pass

sorted: min     t, size, keep
        vmrgsort.f32 spare, best, found, from, t
        pipe_barrier v
        add     found, found, t
        min     found, found, keep
        swap    best, spare
        add     col, col, size
        ldarg   t, C
        blt     col, t, chunk

        ; Pick the records apart: scores are at bytes 0, 8, 16... and indices at 4, 12, 20...
        wait_flag mte3, v, 0
        vmuls.s32 places, steps, 8, count=keep
        pipe_barrier v
        vgather.u32 results[0], best, places, count=keep
        pipe_barrier v
        vadds.s32 places, places, 4, count=keep
        pipe_barrier v
        vgather.u32 results[1], best, places, count=keep
        pipe_barrier v
        handoff v, mte3
        address_of t, f32, values, row, 0, k
        copy_ub_to_gm t, results[0], keep * 4
        address_of t, u32, indices, row, 0, k
        copy_ub_to_gm t, results[1], keep * 4
        set_flag mte3, v, 0
        getspr  t, block_num
        add     row, row, t
        j       next_row

done:   drain_flags v, mte2
        drain_flags mte3, v, 1
        halt
.end
