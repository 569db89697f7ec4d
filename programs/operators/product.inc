; The cube's loop, shared by matmul.s, conv.s and attention.s. Operands have the kernel's type T,
; and sums are f32. L1, L0A, L0B and L0C all have two slots.
;
; The kernel has the dim tile_depth, and the registers rows, cols, slot, sum_slot and started.
.include "cube.inc"

.equ    SLOT_BYTES, 32768               ; of L0A and L0B
.equ    MOST_SUMS, 16384
.equ    MOST_COLS, 128                  ; a slot of BT

; How B lies in GM.
.equ    BY_ROWS, 0                      ; [K, N], with `stride` between rows
.equ    BY_COLUMNS, 1                   ; [N, K], with `stride` between columns
.equ    PACKED, 2                       ; [K / C0, stride, C0]: the layout of L0B, made by the host

.macro cube_buffers
.buffer a1, l1, u8[2, SLOT_BYTES]
.buffer b1, l1, u8[2, SLOT_BYTES]
.buffer bias1, l1, f32[2, MOST_COLS]
.buffer a0, l0a, u8[2, SLOT_BYTES], layout=nd
.buffer b0, l0b, u8[2, SLOT_BYTES], layout=nd
.buffer bias0, bt, f32[2, MOST_COLS]
.buffer sums, l0c, f32[2, MOST_SUMS], layout=nd
.endm

; `src` is padded to a multiple of 16.
.macro load_bias src
        copy_gm_to_l1 bias1[sum_slot], src, align_up(cols, 16) * 4
        copy_l1_to_bt.f32 bias0[sum_slot], bias1[sum_slot], align_up(cols, 16) * 4
.endm

; Rows `pos` to `pos + depth` of the B that starts at `b` go through L1 to L0B.
.macro feed_rows_of_b b, stride, layout, pos, depth
.if layout == BY_ROWS
        copy_nd_to_nz.T b1[slot], b + pos * stride * sizeof(T), depth, cols, src_stride=stride
        feed_b  T, b0[slot], b1[slot], depth, cols
.else
.if layout == BY_COLUMNS
        copy_nd_to_nz.T b1[slot], b + pos * sizeof(T), cols, depth, src_stride=stride
.else
        copy_gm_to_l1 b1[slot], b + pos * stride * sizeof(T), align_up(cols, 16) * 32,
                bursts=ceil_div(depth * sizeof(T), 32), src_stride=stride * 32
.endif
        feed_b_transposed T, b0[slot], b1[slot], depth, cols
.endif
.endm

; Adds L0A x L0B to the sums, and moves on to the other slot. A tile starts from its bias or zero.
.macro multiply height, depth, biased
.if biased && !started
        mmad.T  sums[sum_slot], a0[slot], b0[slot], height, depth, cols, bias=bias0[sum_slot]
.else
        mmad.T  sums[sum_slot], a0[slot], b0[slot], height, depth, cols, acc=started
.endif
        li      started, 1
        xor     slot, slot, 1
.endm

; Adds A[height, total] x B[total, cols] to the sums. The rows of A lie `a_stride` apart.
.macro add_product a, a_stride, b, b_stride, b_layout, height, total, biased=0
.reg    depth
.for pos, 0, total, tile_depth
        mv      depth, min(total - pos, tile_depth)
        copy_nd_to_nz.T a1[slot], a + pos * sizeof(T), height, depth, src_stride=a_stride
        feed_a  T, a0[slot], a1[slot], height, depth
        feed_rows_of_b b, b_stride, b_layout, pos, depth
        multiply height, depth, biased
.endfor
.endm

; Adds a residual to the sums, as its product with the identity matrix. The cube has time to spare,
; and on a split chip the vector unit would need a launch of its own.
.macro add_residual src, stride, identity, height
        add_product src, stride, identity, MOST_COLS, PACKED, height, cols
.endm

; The sums go to GM, and the next tile takes the other slot.
.macro store_sums type, dst, stride, height, relu=0
        copy_l0c_to_gm.type.f32 dst, sums[sum_slot], height, cols, dst_stride=stride, relu=relu
        xor     sum_slot, sum_slot, 1
        li      started, 0
.endm
