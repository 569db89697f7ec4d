; Four sorted runs of 32 f16 records, with many equal scores.
.kernel k
.sync   auto
.const  scores, f16[128], iota == 7 ? nan : iota * 37 % 11 - 5
.const  order, u32[128], iota
.buffer xs, ub, f16[128]
.buffer ids, ub, u32[128]
.buffer runs, ub, u32[4, 32, 2]
.buffer unused, ub, u32[32, 2]
.buffer merged, ub, u32[256, 2]
.reg    r
        copy_gm_to_ub xs, scores, 256
        copy_gm_to_ub ids, order, 512
        vsort32.f16 runs, xs, ids, repeat=4
; body
        halt
.end

; case: a list runs on into the next run
        vmrgsort.f16 merged, runs[0], 32, runs[1], 33   ; finding: unsorted-input in src1 record 32
; case: the scores are negated after sorting
        vmuls.f16 runs[2], runs[2], -1.0
        vmrgsort.f16 merged, runs[0], 32, runs[1], 32, src2=runs[2], len2=32    ; finding: unsorted-input in src2
; case: padding of zeros follows negative scores
        vdup.f16 runs[1, 28], 0.0, count=16
        vmrgsort.f16 merged, runs[0], 32, runs[1], 32   ; finding: unsorted-input record 28
; case: silent: NaN first, ties, and padding of -inf
        vdup.f16 runs[1, 28], -inf, count=16
        vmrgsort.f16 merged, runs[0], 32, runs[1], 32
; case: silent: only the start of each run
        vmrgsort.f16 merged, runs[0], 8, runs[1], 8, src2=runs[2], len2=3
; case: silent: a single list is only copied
        vmrgsort.f16 merged, runs[0], 64, runs[2], 0
