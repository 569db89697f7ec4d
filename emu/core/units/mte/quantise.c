#include "quantise.h"

#include "pieces.h"

// The range of an 8-bit result, and what is added to it.
typedef struct {
  int32_t low, high, offset;
} Quantiser;

// The rounded value is held to nine bits before the offset is added. NaN counts as zero.
ALWAYS_INLINE uint8_t quantise(Quantiser to, float value) {
  const float rounder = 0x1.8p23f; // floats of this size are one apart
  int32_t bits = f32_to_bits(value), magnitude = bits & F32_MAGNITUDE, limit = f32_to_bits(256);
  magnitude = magnitude > F32_INFINITY ? 0 : magnitude;
  float held = bits_to_f32((bits & ~F32_MAGNITUDE) | (magnitude < limit ? magnitude : limit));
  int32_t rounded = f32_to_bits(held + rounder) - f32_to_bits(rounder);
  int32_t result = (rounded < 255 ? rounded : 255) + to.offset;
  result = result < to.low ? to.low : result;
  return result > to.high ? to.high : result;
}

ALWAYS_INLINE void narrow(NpuSimd simd, const Op *op, const float *restrict values,
                          uint8_t *restrict results, int64_t count) {
  uint16_t *halves = (uint16_t *)results;
  int32_t low = op->dst_type == TYPE_S8 ? INT8_MIN : 0;
  Quantiser quantiser = {low, low + UINT8_MAX, op->fixpipe.offset};
  if (op->dst_type == TYPE_F16)
    for (int64_t i = 0; i < count; i += PIECE)
      narrow_f16(simd, halves + i, values + i);
  else if (op->dst_type == TYPE_BF16)
    for (int64_t i = 0; i < count; i++)
      halves[i] = f32_to_bf16(values[i]);
  else
    for (int64_t i = 0; i < count; i++)
      results[i] = quantise(quantiser, values[i]);
}

ALWAYS_INLINE void convert(NpuSimd simd, const Op *op, int32_t *sums, uint8_t *results,
                           int64_t count) {
  float *values = (float *)sums, scale = bits_to_f32((uint32_t)op->fixpipe.scale >> 13 << 13);
  bool floats = op->src_type == TYPE_F32;
  if (floats && (op->fixpipe.relu || op->dst_type == TYPE_F16))
    for (int64_t i = 0; i < count; i++)
      sums[i] = f32_result_bits(values[i]);
  // The one NaN is positive, so it stays, and other floats are negative just when their bits are.
  if (op->fixpipe.relu)
    for (int64_t i = 0; i < count; i++)
      sums[i] = sums[i] < 0 ? 0 : sums[i];
  if (op->dst_type == op->src_type) return;
  if (!floats)
    for (int64_t i = 0; i < count; i++)
      values[i] = (float)sums[i] * scale;
  else if (op->dst_size == 1)
    for (int64_t i = 0; i < count; i++)
      values[i] *= scale;
  narrow(simd, op, values, results, count);
}
PER_SIMD(convert, (const Op *op, int32_t *sums, uint8_t *results, int64_t count),
         (simd, op, sums, results, count));

const uint8_t *convert_sums(NpuSimd simd, const Op *op, int32_t *sums, uint8_t *results,
                            int64_t count) {
  convert_paths[simd](op, sums, results, count);
  return op->dst_type == op->src_type ? (const uint8_t *)sums : results;
}
