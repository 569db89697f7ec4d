; Probes of the launch and of memory. Core c takes tasks c, c + cores, ...: one row each.
.default ROWS, 0                    ; 0: the kernel does nothing
.default COLS, 0                    ; 0: a task loads nothing
.default TILE, 4096                 ; elements in one load

.kernel probe
.in     x, f32[ROWS, COLS]
.out    flags, u8[ROWS]             ; up to 512 rows share one line
.buffer tile, ub, f32[TILE]
.buffer flag, ub, u16[16]
.reg    row, step, from, to, left

.if ROWS
        getspr  row, block_idx
        getspr  step, block_num
        set_flag mte3, v, 0
task:
.if COLS
        ldarg   from, x
        madd    from, row, COLS * 4, from
        li      left, COLS / TILE
load:   copy_gm_to_ub tile, from, TILE * 4
        pipe_barrier mte2
        add     from, from, TILE * 4
        sub     left, left, 1
        bnez    left, load
        set_flag  mte2, s, 0
        wait_flag mte2, s, 0
.endif
        wait_flag mte3, v, 0
        vdup.u16  flag, 1, count=1
        set_flag  v, mte3, 0
        wait_flag v, mte3, 0
        ldarg   to, flags
        add     to, to, row
        copy_ub_to_gm to, flag, 1
        set_flag mte3, v, 0
        add     row, row, step
        blt     row, ROWS, task
        wait_flag mte3, v, 0
.endif
        halt
.end
