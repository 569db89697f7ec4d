; The last tile is stored in whole datablocks, which may reach past the row's end and so past z's.
.equ    TILE, 512
.kernel rows
.sync   auto
.dim    R, 8
.dim    C, 1024
.in     x, f32[R, C]
.out    z, f32[R, C]
.require R > 0 && C > 0 && C % 4 == 0
.blocks min(CORES, R)
.buffer xs, ub, f32[TILE]
.for row, block_idx, R, BLOCKS
.for start, 0, C, TILE
        copy_gm_to_ub xs, x[row, start], align_up(min(C - start, TILE), 8) * 4
        copy_ub_to_gm z[row, start], xs, align_up(min(C - start, TILE), 8) * 4
.endfor
.endfor
        halt
.end
