; Rows between GM and the vector unit. GM holds f16 or f32, and the vector unit always works in f32.
;
; Data passes through three buffers: `raw` as it was in GM, an f32 tile, and `out` as it will be in
; GM. So the next load and the last store overlap the arithmetic, without double buffering. In all
; three, rows lie `pitch` elements apart.
.include "vector.inc"

.macro convert to, from, dst, src, count
.if to == from
        vcopy.to dst, src, count=count
.else
        vconv.to.from dst, src, count=count
.endif
.endm

; `rows` x `cols` elements at `src`, whose rows lie `stride` apart, become the f32 `tile`.
.macro fetch type, tile, raw, src, rows, cols, stride, pitch
.if rows == 1 || (stride == cols && pitch == cols)
        copy_gm_to_ub raw, src, rows * cols * sizeof(type)
.else
        copy_gm_to_ub raw, src, cols * sizeof(type), bursts=rows,
                src_stride=stride * sizeof(type), dst_stride=pitch * sizeof(type)
.endif
        convert f32, type, tile, raw, rows * pitch
.endm

; The reverse of fetch.
.macro deliver type, dst, out, tile, rows, cols, stride, pitch
        convert type, f32, out, tile, rows * pitch
.if rows == 1 || (stride == cols && pitch == cols)
        copy_ub_to_gm dst, out, rows * cols * sizeof(type)
.else
        copy_ub_to_gm dst, out, cols * sizeof(type), bursts=rows,
                src_stride=pitch * sizeof(type), dst_stride=stride * sizeof(type)
.endif
.endm

; As fetch, but a stride of 0 repeats the operand along that axis. `col_stride` is 1, or else 0 with
; a `row_stride` of 0 or 1. `spread` is f32[R, 8], with R = `rows` rounded up to 8.
.macro fetch_broadcast type, tile, raw, spread, src, rows, cols, row_stride, col_stride, pitch
.reg    filled
        mv      filled, row_stride ? rows : 1
.if col_stride
        fetch   type, tile, raw, src, filled, cols, row_stride, pitch
.else
        copy_gm_to_ub raw, src, filled * sizeof(type)
        convert f32, type, tile, raw, filled
        vbrcb.f32 spread, tile, repeat=ceil_div(filled, 8)
.for r, 0, filled
        vcopy.f32 tile + r * pitch * 4, spread[r], count=pitch, src_bs=0, src_rs=0
.endfor
.endif
        ; A copy cannot have a stride of 0, so one row fills the tile by doubling.
.while filled < rows
        vcopy.f32 tile + filled * pitch * 4, tile, count=min(filled, rows - filled) * pitch
        add     filled, filled, filled
.endwhile
.endm

; The softmax of each row of `tile`, in place. A row of only -inf gives zeros, as PyTorch's
; attention does. `values` and `scratch` are those of row_max.
.macro softmax_rows tile, rows, cols, pitch, values, scratch
        row_max values, tile, rows, cols, pitch * 4, scratch
        vmaxs.f32 values, values, -3.4028234663852886e38, count=rows * 8
        apply_per_row vsub, tile, tile, values, rows, cols, pitch * 4
        vexp.f32 tile, tile, count=rows * pitch
        row_sum values, tile, rows, cols, pitch * 4, scratch
        vmaxs.f32 values, values, 1.0, count=rows * 8   ; any other row has exp(0) in its sum
        apply_per_row vdiv, tile, tile, values, rows, cols, pitch * 4
.endm

; The reductions that -D REDUCTION= chooses among.
.equ    SUM, 0
.equ    LARGEST, 1
.equ    SMALLEST, 2

; Calls `body fold, reduce, identity` with the instructions and the starting value of a reduction.
.macro with_reduction reduction, body
.if reduction == SUM
        body    vadd, vcadd, 0.0
.elif reduction == LARGEST
        body    vmax, vcmax, -inf
.else
        body    vmin, vcmin, inf
.endif
.endm
