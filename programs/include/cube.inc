; Moving tiles to and from the cube: GM -> L1 -> L0A and L0B, and L0C -> GM.
;
; Addresses and sizes are any integer expressions, and need not be whole fractals. A tile in L1 is
; what copy_nd_to_nz makes by default: nz, with its rows rounded up to 16. No macro here sets or
; waits for a flag.
.include "tiles.inc"

; MTE2: the `rows` x `cols` tile at (`row`, `col`) of a tensor that is `WIDTH` wide goes to L1.
.macro load_tile type, dst, tensor, row, col, rows, cols, WIDTH, l2=on
.if WIDTH > 65535                       ; the stride does not fit its field: copy row by row
.for r, 0, rows
        copy_nd_to_nz.type dst + r * 32, tensor + ((row + r) * WIDTH + col) * sizeof(type), 1, cols,
                dst_rows=align_up(max(rows, 1), 16), l2=l2
.endfor
.else
        copy_nd_to_nz.type dst, tensor + (row * WIDTH + col) * sizeof(type), rows, cols,
                src_stride=WIDTH, l2=l2
.endif
.endm

; MTE1: a `rows` x `depth` tile in L1 becomes mmad's A.
; To load3d, an nz matrix is an image with a pixel for each row; a 1 x 1 filter just reorders it.
.macro feed_a type, dst, src, rows, depth
        load3d_a.type dst, src, 1, align_up(rows, 16), align_up(depth, 32 / sizeof(type)),
                align_up(rows, 16), align_up(depth, 32 / sizeof(type))
.endm

; MTE1: a `depth` x `cols` tile in L1 becomes mmad's B. For 8-bit types, give both buffers room for
; whole 32 x 32 squares.
.macro feed_b type, dst, src, depth, cols
.if sizeof(type) > 1
        load3d_b.type dst, src, 1, align_up(depth, 16), align_up(cols, 32 / sizeof(type)),
                align_up(depth, 16), align_up(cols, 32 / sizeof(type))
.else
.reg    group
        ; load3d_b has no 8-bit form, so transpose each group of 32 columns, square by square, from
        ; the right. A lone half group puts its unused halves behind the tile.
        mv      group, ceil_div(cols, 32)
.while group > 0
        sub     group, group, 1
        load2d_trans_b.type dst + group * 1024, src + group * align_up(depth, 16) * 32,
                repeat=ceil_div(depth, 32), dst_stride=ceil_div(cols, 16),
                frac_stride=cols > 16 ? 1 : ceil_div(depth, 32)
  .if group * 32 + 16 >= cols           ; half a group spills onto the first group's place
        pipe_barrier mte1
  .endif
.endwhile
.endif
.endm

; MTE1: a `cols` x `depth` tile in L1 is transposed to become mmad's B. This is the cheapest feed:
; the nz form of a matrix is, byte for byte, the zn form of its transpose.
.macro feed_b_transposed type, dst, src, depth, cols
        load2d_b.type dst, src, repeat=ceil_div(depth, 32 / sizeof(type)) * ceil_div(cols, 16)
.endm

; M: one step of a sum of products. It starts from zero if the register `started` is 0, and leaves
; that register 1. The cube orders an mmad after the one before only from 10 fractals of result up,
; so smaller ones get a barrier.
.macro accumulate type, sums, a, b, rows, depth, cols, started
.if (rows >> 4) * (cols >> 4) < 10
        pipe_barrier m
.endif
        mmad.type sums, a, b, rows, depth, cols, acc=started
        li      started, 1
.endm

; FIX: mmad's `rows` x `cols` result goes to (`row`, `col`) of a tensor that is `WIDTH` wide. The
; options are those of copy_l0c_to_gm. The sums have their buffer's type, if `type` can come from it.
.macro store_tile type, tensor, sums, row, col, rows, cols, WIDTH,
                  sum_type=type == s32 || typeof(sums) == s32 && type != f32 && type != bf16 ? s32 : f32,
                  relu=0, scale=1.0, offset=0, atomic=none
        copy_l0c_to_gm.type.sum_type tensor + (row * WIDTH + col) * sizeof(type), sums, rows, cols,
                dst_stride=WIDTH, relu=relu, scale=scale, offset=offset, atomic=atomic
.endm
