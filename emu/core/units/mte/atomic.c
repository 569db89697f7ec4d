// Atomic stores to GM. Integers wrap, and floats follow the vector unit's rules.
#include "moves.h"
#include "pieces.h"

void add_store(Footprint *footprint, const Op *op, unsigned slot, unsigned atomic, Region region) {
  Access *access = footprint_add(footprint, slot, ACCESS_WRITE, region);
  if (!access || atomic == ATOMIC_NONE) return;
  access->mode |= ACCESS_READ;
  access->atomic = atomic, access->atomic_type = op->dst_type;
}

typedef union {
  int8_t s8[PIECE];
  int16_t s16[PIECE];
  int32_t s32[PIECE];
  uint16_t halves[PIECE];
  float f32[PIECE];
} Piece;

ALWAYS_INLINE void combine_floats(unsigned atomic, float *held, const float *added) {
  if (atomic == ATOMIC_ADD)
    for (int i = 0; i < PIECE; i++)
      held[i] = bits_to_f32(f32_result_bits(held[i] + added[i]));
  else
    for (int i = 0; i < PIECE; i++)
      held[i] = atomic == ATOMIC_MAX ? max_f32(held[i], added[i]) : min_f32(held[i], added[i]);
}

ALWAYS_INLINE int32_t combine_integers(unsigned atomic, int32_t held, int32_t added) {
  if (atomic == ATOMIC_ADD) return (uint32_t)held + (uint32_t)added;
  return (atomic == ATOMIC_MAX) == (added > held) ? added : held;
}

// Adding halves as floats rounds twice, which is harmless: a float has more than twice the bits.
ALWAYS_INLINE void combine_piece(NpuSimd simd, unsigned type, unsigned atomic, Piece *held,
                                 const Piece *added) {
  float a[PIECE], b[PIECE];
  switch (type) {
  case TYPE_F32: combine_floats(atomic, held->f32, added->f32); break;
  case TYPE_F16:
    widen_f16(simd, a, held->halves), widen_f16(simd, b, added->halves);
    combine_floats(atomic, a, b);
    narrow_f16(simd, held->halves, a);
    break;
  case TYPE_BF16:
    for (int i = 0; i < PIECE; i++)
      a[i] = bf16_to_f32(held->halves[i]), b[i] = bf16_to_f32(added->halves[i]);
    combine_floats(atomic, a, b);
    for (int i = 0; i < PIECE; i++)
      held->halves[i] = f32_to_bf16(a[i]);
    break;
  case TYPE_S32:
    for (int i = 0; i < PIECE; i++)
      held->s32[i] = combine_integers(atomic, held->s32[i], added->s32[i]);
    break;
  case TYPE_S16:
    for (int i = 0; i < PIECE; i++)
      held->s16[i] = combine_integers(atomic, held->s16[i], added->s16[i]);
    break;
  default:
    for (int i = 0; i < PIECE; i++)
      held->s8[i] = combine_integers(atomic, held->s8[i], added->s8[i]);
  }
}

ALWAYS_INLINE void copy_piece(void *dst, const void *src, int64_t bytes) {
  if (bytes == 4 * PIECE)
    memcpy(dst, src, 4 * PIECE);
  else if (bytes == 2 * PIECE)
    memcpy(dst, src, 2 * PIECE);
  else
    memcpy(dst, src, bytes);
}

ALWAYS_INLINE void combine(NpuSimd simd, const Op *op, unsigned atomic, uint8_t *dst,
                           const uint8_t *src, int64_t bytes) {
  Piece held = {.s32 = {0}}, added = held;
  for (int64_t done = 0, step = PIECE * op->dst_size; done < bytes; done += step) {
    int64_t now = min_i64(step, bytes - done);
    copy_piece(&held, dst + done, now), copy_piece(&added, src + done, now);
    combine_piece(simd, op->dst_type, atomic, &held, &added);
    copy_piece(dst + done, &held, now);
  }
}
PER_SIMD(combine, (const Op *op, unsigned atomic, uint8_t *dst, const uint8_t *src, int64_t bytes),
         (simd, op, atomic, dst, src, bytes));

void combine_values(NpuSimd simd, const Op *op, unsigned atomic, uint8_t *dst, const uint8_t *src,
                    int64_t bytes) {
  combine_paths[simd](op, atomic, dst, src, bytes);
}

void combine_tags(const Op *op, Tag *dst, const Tag *src, int64_t bytes) {
  for (int64_t at = 0, size = op->dst_size; at < bytes; at += size) {
    Tag tag = first_tag(dst + at, size);
    if (!tag) tag = first_tag(src + at, size);
    if (tag) memset(dst + at, tag, size);
  }
}
