; Moving tiles to and from the cube: GM -> L1 -> L0A and L0B, and L0C -> GM.
;
; Addresses and sizes are what any pipe operand may be, and need not be whole fractals. A tile in
; L1 is what copy_nd_to_nz makes by default: nz, with its rows rounded up to 16. No macro here
; sets or waits for a flag.
.include "tiles.inc"

; MTE2: the `rows` x `cols` tile at (`row`, `col`) of a tensor that is `WIDTH` wide goes to L1.
.macro load_tile type, dst, tensor, row, col, rows, cols, WIDTH, l2=on
.reg    from, stride, to, pitch, left
        address_of from, type, tensor, row, col, WIDTH
        ldarg   stride, WIDTH
        bgt     stride, 65535, wide
        copy_nd_to_nz.type dst, from, rows, cols, src_stride=stride, l2=l2
        j       loaded
        ; The stride does not fit its field, so each row needs a copy of its own.
wide:   round_up pitch, rows, 16
        mv      left, rows
        mv      to, dst
one:    copy_nd_to_nz.type to, from, 1, cols, dst_rows=pitch, l2=l2
        madd    from, stride, sizeof(type), from
        add     to, to, 32
        sub     left, left, 1
        bnez    left, one
loaded:
.endm

; MTE1: a `rows` x `depth` tile in L1 becomes mmad's A.
; To load3d, an nz matrix is an image with a pixel for each row; a 1 x 1 filter just reorders it.
.macro feed_a type, dst, src, rows, depth
.reg    pixels, channels
        round_up pixels, rows, 16
        round_up channels, depth, 32 / sizeof(type)
        load3d_a.type dst, src, 1, pixels, channels, pixels, channels
.endm

; MTE1: a `depth` x `cols` tile in L1 becomes mmad's B. For 8-bit types, give both buffers room for
; whole 32 x 32 squares.
.macro feed_b type, dst, src, depth, cols
.if sizeof(type) > 1
.reg    pixels, channels
        round_up pixels, depth, 16
        round_up channels, cols, 32 / sizeof(type)
        load3d_b.type dst, src, 1, pixels, channels, pixels, channels
.else
.reg    squares, fractals, pitch, group, second, to, from
        ; load3d_b has no 8-bit form, so transpose each group of 32 columns, square by square.
        mv      squares, depth
        round_up pitch, squares, 16
        mul     pitch, pitch, 32
        ceil_div squares, squares, 32
        mv      group, cols
        ceil_div fractals, group, 16
        ceil_div group, group, 32
        li      second, 1
        bgt     fractals, 1, next
        mv      second, squares         ; a lone half group parks its unused halves behind the tile
next:   sub     group, group, 1
        mv      to, dst
        madd    to, group, 1024, to
        mv      from, src
        madd    from, group, pitch, from
        load2d_trans_b.type to, from, repeat=squares, dst_stride=fractals, frac_stride=second
        ; Half a group at the right edge spills onto the first group's place: let it land first.
        madd    from, group, 2, 1
        bne     from, fractals, whole
        pipe_barrier mte1
whole:  bnez    group, next
.endif
.endm

; MTE1: a `cols` x `depth` tile in L1 is transposed to become mmad's B. This is the cheapest feed:
; the nz form of a matrix is, byte for byte, the zn form of its transpose.
.macro feed_b_transposed type, dst, src, depth, cols
.reg    fractals, t
        mv      fractals, depth
        ceil_div fractals, fractals, 32 / sizeof(type)
        mv      t, cols
        ceil_div t, t, 16
        mul     fractals, fractals, t
        load2d_b.type dst, src, repeat=fractals
.endm

; M: one step of a sum of products. It starts from zero if the register `started` is 0, and leaves
; that register 1. The cube orders an mmad after the one before only from 10 fractals of result up,
; so smaller ones get a barrier.
.macro accumulate type, sums, a, b, rows, depth, cols, started
.reg    fractals, t
        mv      fractals, rows
        div     fractals, fractals, 16
        mv      t, cols
        div     t, t, 16
        mul     fractals, fractals, t
        bge     fractals, 10, ordered
        pipe_barrier m
ordered:
        mmad.type sums, a, b, rows, depth, cols, acc=started
        li      started, 1
.endm

; FIX: mmad's `rows` x `cols` result goes to (`row`, `col`) of a tensor that is `WIDTH` wide. The
; options are those of copy_l0c_to_gm.
.macro store_tile type, tensor, sums, row, col, rows, cols, WIDTH, sum_type=f32,
                  relu=0, scale=1.0, offset=0, atomic=none
.reg    to, stride
        address_of to, type, tensor, row, col, WIDTH
        ldarg   stride, WIDTH
        copy_l0c_to_gm.type.sum_type to, sums, rows, cols, dst_stride=stride,
                relu=relu, scale=scale, offset=offset, atomic=atomic
.endm
