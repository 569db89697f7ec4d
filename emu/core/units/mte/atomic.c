// Atomic stores to GM. Integers wrap, and floats follow the vector unit's rules.
#include "moves.h"
#include "pieces.h"

void add_store(Footprint *footprint, const Op *op, unsigned operand, unsigned atomic,
               Region region) {
  Access *access = footprint_add(footprint, operand, ACCESS_WRITE, region);
  if (!access || atomic == ATOMIC_NONE) return;
  access->mode |= ACCESS_READ;
  access->atomic = atomic, access->atomic_type = op->dst_type;
}

// GM elements may lie at any address.
typedef float Float __attribute__((aligned(1)));
typedef int16_t Int16 __attribute__((aligned(1)));
typedef int32_t Int32 __attribute__((aligned(1)));

ALWAYS_INLINE void combine_floats(unsigned atomic, Float *restrict held,
                                  const Float *restrict added, int64_t count) {
  if (atomic == ATOMIC_ADD)
    for (int64_t i = 0; i < count; i++)
      held[i] = bits_to_f32(f32_result_bits(held[i] + added[i]));
  else
    for (int64_t i = 0; i < count; i++)
      held[i] = atomic == ATOMIC_MAX ? max_f32(held[i], added[i]) : min_f32(held[i], added[i]);
}

enum { BATCH = 256 };

ALWAYS_INLINE void widen(NpuSimd simd, unsigned type, float *dst, const uint8_t *src,
                         int64_t count) {
  uint16_t halves[BATCH + PIECE];
  memset(halves + count, 0, PIECE * sizeof *halves);
  memcpy(halves, src, count * sizeof *halves);
  if (type == TYPE_F16)
    for (int64_t i = 0; i < count; i += PIECE)
      widen_f16(simd, dst + i, halves + i);
  else
    for (int64_t i = 0; i < count; i++)
      dst[i] = bf16_to_f32(halves[i]);
}

// Adding halves as floats rounds twice, which is harmless: a float has more than twice the bits.
ALWAYS_INLINE void combine_halves(NpuSimd simd, unsigned type, Atomic atomic, uint8_t *dst,
                                  const uint8_t *src, int64_t count) {
  float held[BATCH], added[BATCH];
  uint16_t results[BATCH];
  widen(simd, type, held, dst, count);
  widen(simd, type, added, src, count);
  combine_floats(atomic.operation, held, added, count);
  if (type == TYPE_F16)
    for (int64_t i = 0; i < count; i += PIECE)
      narrow_f16(simd, results + i, held + i);
  else
    for (int64_t i = 0; i < count; i++)
      results[i] = f32_to_bf16(held[i]);
  if (atomic.saturates) saturate_halves(results, count, type == TYPE_BF16);
  memcpy(dst, results, count * sizeof *results);
}

ALWAYS_INLINE int32_t combined(unsigned atomic, int32_t held, int32_t added) {
  if (atomic == ATOMIC_ADD) return (uint32_t)held + (uint32_t)added;
  return (atomic == ATOMIC_MAX) == (added > held) ? added : held;
}

// dst[i] = atomic(dst[i], src[i]), for elements of `op`'s destination type at any alignment.
ALWAYS_INLINE void combine(NpuSimd simd, const Op *op, Atomic atomic, uint8_t *restrict dst,
                           const uint8_t *restrict src, int64_t bytes) {
  switch (op->dst_type) {
  case TYPE_F32:
    combine_floats(atomic.operation, (Float *)dst, (const Float *)src, bytes / 4);
    break;
  case TYPE_S32:
    for (int64_t i = 0; i < bytes / 4; i++)
      ((Int32 *)dst)[i] = combined(atomic.operation, ((Int32 *)dst)[i], ((const Int32 *)src)[i]);
    break;
  case TYPE_S16:
    for (int64_t i = 0; i < bytes / 2; i++)
      ((Int16 *)dst)[i] = combined(atomic.operation, ((Int16 *)dst)[i], ((const Int16 *)src)[i]);
    break;
  case TYPE_S8:
    for (int64_t i = 0; i < bytes; i++)
      dst[i] = combined(atomic.operation, (int8_t)dst[i], (int8_t)src[i]);
    break;
  default:
    for (int64_t done = 0; done < bytes; done += 2 * BATCH)
      combine_halves(simd, op->dst_type, atomic, dst + done, src + done,
                     min_i64(BATCH, (bytes - done) / 2));
  }
}
PER_SIMD(combine, (const Op *op, Atomic atomic, uint8_t *dst, const uint8_t *src, int64_t bytes),
         (simd, op, atomic, dst, src, bytes));

void combine_tags(const Op *op, Tag *dst, const Tag *src, int64_t bytes) {
  for (int64_t at = 0, size = op->dst_size; at < bytes; at += size) {
    Tag tag = first_tag(dst + at, size);
    if (!tag) tag = first_tag(src + at, size);
    if (tag) memset(dst + at, tag, size);
  }
}
