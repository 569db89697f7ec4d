; The structured language, as released. Its binary is structured.elf.
.include "grid.inc"
.kernel structured
.dim    n
.scalar gain, f32
.in     x, s32[n, 3]
.out    y, f32[8]
.equ    T, typeof(y)
.buffer ys, ub, T[8]
.reg    total, value
.loc    "model.py", 7, 3
.for tile, block_idx + sub_block_idx, n, block_num
        locate  tile, row, col, rows, cols, n, 3, 1, 3
  .while col < cols
        ld.s32  value, x[row, col]
        add     col, col, 1
    .if value < 0
      .continue
    .elif value > 100
      .break
    .else
        mv      total, total + value * (row + 1)
    .endif
  .endwhile
.endfor
        print   "{}", total
        vdup.f32 ys, gain / sqrt(n), count=8
        pipe_barrier all
        copy_ub_to_gm y, ys, sizeof(y)
        halt
.end
