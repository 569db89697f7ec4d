; The k largest values of each row of an f32 matrix, in descending order, and where they stand.
;
; The sorting instructions work on 8-byte records of a score and an index. A row is read in chunks.
; vsort32 sorts a chunk into runs of 32, and vmrgsort merges four runs at a time until one is left.
; That run is merged with the best so far. Only the first k records of a run can matter, so no merge
; reads more. Equal values keep their order.
.include "sync.inc"

.equ    CHUNK, 2048                     ; 32 * 4 * 4 * 4

; Merges each four runs in `runs[half]` into one in the other half. A run gives up to `most`
; records, and one that is past the end gives none.
.macro merge_runs most=min(run, k)
.for start, 0, size, 4 * run
        vmrgsort.f32 runs[half ^ 1, start],
                runs[half, start], min(size - start, most),
                runs[half, start + run], max(min(size - start - run, most), 0),
                src2=runs[half, start + 2 * run], len2=max(min(size - start - 2 * run, most), 0),
                src3=runs[half, start + 3 * run], len3=max(min(size - start - 3 * run, most), 0)
.endfor
        pipe_barrier v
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
.reg    size, run, slot, half, best

        copy_gm_to_ub steps, counting, sizeof(steps)    ; the first chunk's handoff covers this too
        prime_flags v, mte2
        prime_flags mte3, v, 1

.for row, block_idx, R, BLOCKS
.for col, 0, C, CHUNK
        mv      size, min(C - col, CHUNK)
        wait_flag v, mte2, slot
        copy_gm_to_ub.f32 scores[slot], x[row, col], size * 4, pad_value=-inf
        handoff mte2, v, slot

        ; Pad to a whole run with -inf, which sorts last, and sort each run.
        vdup.f32 scores[slot, align_up(size, 8)], -inf, count=align_up(size, 32) - align_up(size, 8)
        vadds.s32 places, steps, col, count=align_up(size, 32)
        pipe_barrier v
        vsort32.f32 runs[half], scores[slot], places, repeat=ceil_div(size, 32)
        set_flag v, mte2, slot
        next_slot slot
        pipe_barrier v

        li      run, 32
.while run < size
        merge_runs
        next_slot half
        sll     run, run, 2
.endwhile

        vmrgsort.f32 bests[best ^ 1], bests[best], min(col, k), runs[half], min(size, k)
        pipe_barrier v
        next_slot best
.endfor

        ; Pick the records apart: scores are at bytes 0, 8, 16... and indices at 4, 12, 20...
        wait_flag mte3, v, 0
        vmuls.s32 places, steps, 8, count=k
        pipe_barrier v
        vgather.u32 results[0], bests[best], places, count=k
        pipe_barrier v
        vadds.s32 places, places, 4, count=k
        pipe_barrier v
        vgather.u32 results[1], bests[best], places, count=k
        pipe_barrier v
        handoff v, mte3
        copy_ub_to_gm values[row], results[0], k * 4
        copy_ub_to_gm indices[row], results[1], k * 4
        set_flag mte3, v, 0
.endfor

        drain_flags v, mte2
        drain_flags mte3, v, 1
        halt
.end
