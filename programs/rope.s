; Rotary position embedding in bf16: each pair (u, v) of a head turns by its token's angle for that
; pair, to (u * cos - v * sin, v * cos + u * sin). The arithmetic is f32.
;
; Models pair the D elements of a head in one of two ways. With `interleaved=0`, element i goes with
; element i + D / 2, as in LLaMA. With `interleaved=1`, neighbours go together, as in GPT-J. Both
; become two f32 matrices `us` and `vs`, with a row for each head, so the turn itself is the same.
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"
.include "grid.inc"

.equ    TILE, 4096                      ; pairs in a slot
.equ    MAX_PAIRS, 512                  ; in a head

; A bf16 is the high half of an f32. So shifts take a 32-bit word apart into its two neighbours.
.macro unpack src, count
.if interleaved
        vshl.u32 us, src, 16, count=count
        vshr.u32 vs, src, 16, count=count
        pipe_barrier v
        vshl.u32 vs, vs, 16, count=count
.else
        vconv.f32.bf16 us, src[0], count=count
        vconv.f32.bf16 vs, src[1], count=count
.endif
        pipe_barrier v
.endm

; The reverse, from `new_us` and `new_vs`. Neighbours are rounded and widened again, and then joined.
.macro pack dst, count
        vconv.bf16.f32 dst[0], new_us, count=count
        vconv.bf16.f32 dst[1], new_vs, count=count
        pipe_barrier v
.if interleaved
        vconv.f32.bf16 us, dst[0], count=count
        vconv.f32.bf16 vs, dst[1], count=count
        pipe_barrier v
        vshr.u32 us, us, 16, count=count
        pipe_barrier v
        vor.u16 dst, us, vs, count=count * 2
        pipe_barrier v
.endif
.endm

.kernel rope
.dim    T, 128                          ; tokens
.dim    H, 32                           ; heads
.dim    D, 128
.in     x, bf16[T, H, D]
.in     cos, f32[T, D / 2]
.in     sin, f32[T, D / 2]
.out    y, bf16[T, H, D]
.scalar interleaved, s32, 0
.require T > 0 && H > 0 && D > 0, "x must not be empty"
.require D % 2 == 0 && D <= 2 * MAX_PAIRS, "D must be even, and at most 1024"
.equ    PAIRS, D / 2
.equ    PADDED, align_up(PAIRS, 16)     ; rows start on datablocks, in bf16 too
.equ    PARTS, interleaved ? 1 : 2      ; a head is copied whole, or a half at a time
.equ    PITCH, PADDED * 4 / PARTS
.equ    HEADS, min(TILE / PADDED, 255)  ; in a tile
.equ    TILES, T * ceil_div(H, HEADS)
.blocks min(CORES, TILES)
.buffer xs, ub, bf16[2, 2, TILE]
.buffer ys, ub, bf16[2, 2, TILE]
.buffer cosines, ub, f32[2, MAX_PAIRS]
.buffer sines, ub, f32[2, MAX_PAIRS]
.buffer us, ub, f32[TILE]
.buffer vs, ub, f32[TILE]
.buffer new_us, ub, f32[TILE]
.buffer new_vs, ub, f32[TILE]
.reg    slot

        prime_flags v, mte2
        prime_flags mte3, v

.for tile, block_idx, TILES, BLOCKS
        locate  tile, token, head, one, heads, T, H, 1, HEADS
        wait_flag v, mte2, slot
        copy_gm_to_ub cosines[slot], cos[token], PAIRS * 4
        copy_gm_to_ub sines[slot], sin[token], PAIRS * 4
  .for part, 0, PARTS
        load_rows bf16, xs[slot, part], x[token], head, part * PAIRS, heads, D / PARTS, D, PITCH
  .endfor
        handoff mte2, v, slot

        unpack  xs[slot], heads * PADDED
        apply_per_column vmul, new_us, us, cosines[slot], heads, PAIRS, PADDED * 4
        apply_per_column vmul, new_vs, vs, cosines[slot], heads, PAIRS, PADDED * 4
        apply_per_column vmul, us, us, sines[slot], heads, PAIRS, PADDED * 4
        apply_per_column vmul, vs, vs, sines[slot], heads, PAIRS, PADDED * 4
        set_flag v, mte2, slot
        vsub.f32 new_us, new_us, vs, count=heads * PADDED
        vadd.f32 new_vs, new_vs, us, count=heads * PADDED
        pipe_barrier v
        wait_flag mte3, v, slot
        pack    ys[slot], heads * PADDED

        handoff v, mte3, slot
  .for part, 0, PARTS
        store_rows bf16, y[token], ys[slot, part], head, part * PAIRS, heads, D / PARTS, D, PITCH
  .endfor
        set_flag mte3, v, slot
        next_slot slot
.endfor

        drain_flags v, mte2
        drain_flags mte3, v
        halt
.end
