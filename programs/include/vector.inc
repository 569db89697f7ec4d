; f32 building blocks for the vector unit. Each ends with a barrier, so its result is ready for the
; next vector instruction.
;
; The row macros work on `rows` rows of `cols` elements that lie `pitch` bytes apart in UB. `rows`
; is in 1..255, and `pitch` is a multiple of 32. A value for each row is kept as a 32-byte datablock
; of eight copies, which any instruction can broadcast.

; values[r] = the maximum of row r. values is f32[R, 8] and scratch f32[R, 64], with R = `rows`
; rounded up to 8.
.macro row_max values, src, rows, cols, pitch, scratch
        reduce_rows vmax, vcmax, -inf, values, src, rows, cols, pitch, scratch
.endm

; values[r] = the sum of row r, with the same buffers as row_max.
.macro row_sum values, src, rows, cols, pitch, scratch
        reduce_rows vadd, vcadd, 0.0, values, src, rows, cols, pitch, scratch
.endm

; Reducing across lanes is slow, so each row is first folded into 64 lanes by the element-wise
; `fold`, whose destination stands still. One `reduce` then finishes all the rows.
.macro reduce_rows fold, reduce, identity, values, src, rows, cols, pitch, scratch
        vdup.f32 scratch, identity, repeat=rows
        pipe_barrier v
.for r, 0, rows
        fold.f32 scratch + r * 256, src + r * pitch, scratch + r * 256, count=cols,
                dst_rs=0, src1_rs=0
.endfor
        pipe_barrier v
        reduce.f32 scratch, scratch, repeat=rows
        pipe_barrier v
        vbrcb.f32 values, scratch, repeat=ceil_div(rows, 8)
        pipe_barrier v
.endm

; dst[r, c] = op(src[r, c], values[r]), for a two-source instruction such as vsub.
; Each instruction takes 64 columns of every row, with a repeat for each row. If the rows are few and
; long, or do not fit the fields of a repeat, each takes one row instead. So it does if the kernel
; has too few registers left for the strides and the mask.
.macro apply_per_row op, dst, src, values, rows, cols, pitch
.if !__few_registers && pitch >> 5 >> 8 == 0 && rows < 256 && cols <= rows * 64
.for c, 0, cols, 64
        op.f32  dst + c * 4, src + c * 4, values, repeat=rows, mask=min(cols - c, 64),
                dst_rs=pitch >> 5, src0_rs=pitch >> 5, src1_bs=0, src1_rs=1
.endfor
.else
.for r, 0, rows
        op.f32  dst + r * pitch, src + r * pitch, values + r * 32, count=cols, src1_bs=0, src1_rs=0
.endfor
.endif
        pipe_barrier v
.endm

; dst[r, c] = op(src[r, c], vector[c]), where `vector` is one dense row. It repeats likewise.
.macro apply_per_column op, dst, src, vector, rows, cols, pitch
.if !__few_registers && pitch >> 5 >> 8 == 0 && rows < 256 && cols <= rows * 64
.for c, 0, cols, 64
        op.f32  dst + c * 4, src + c * 4, vector + c * 4, repeat=rows, mask=min(cols - c, 64),
                dst_rs=pitch >> 5, src0_rs=pitch >> 5, src1_rs=0
.endfor
.else
.for r, 0, rows
        op.f32  dst + r * pitch, src + r * pitch, vector, count=cols
.endfor
.endif
        pipe_barrier v
.endm

; dst = GELU(src) for `count` elements; the two must not overlap. The usual tanh form,
; x / 2 * (1 + tanh(u)) with u = sqrt(2 / pi) * (x + 0.044715 * x^3), equals x / (1 + exp(-2 * u)).
.macro gelu dst, src, count
.equ    SLOPE, -2 * 0.7978845608028654
        vmul.f32  dst, src, src, count=count
        pipe_barrier v
        vmuls.f32 dst, dst, SLOPE * 0.044715, count=count
        pipe_barrier v
        vadds.f32 dst, dst, SLOPE, count=count
        pipe_barrier v
        vmul.f32  dst, dst, src, count=count
        pipe_barrier v
        vexp.f32  dst, dst, count=count
        pipe_barrier v
        vadds.f32 dst, dst, 1.0, count=count
        pipe_barrier v
        vdiv.f32  dst, src, dst, count=count
        pipe_barrier v
.endm
