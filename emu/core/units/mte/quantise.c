#include "quantise.h"

#include "pieces.h"

// A shift of 0 also leaves the sum its range.
ALWAYS_INLINE int32_t shifted(int32_t sum, int32_t shift) {
  int32_t high = shift ? INT16_MAX : INT32_MAX, value = sum >> shift;
  value = value > high ? high : value;
  return value < ~high ? ~high : value;
}

ALWAYS_INLINE void scale_alike(const Op *op, int32_t *sums, int64_t count) {
  float *values = (float *)sums, scale = scale_of(op->fixpipe.scale);
  int32_t shift = op->fixpipe.shift;
  for (int64_t i = 0; shift && i < count; i++)
    sums[i] = shifted(sums[i], shift);
  if (op->src_type == TYPE_S32)
    for (int64_t i = 0; i < count; i++)
      values[i] = (float)sums[i] * scale;
  else if (op->dst_size == 1)
    for (int64_t i = 0; i < count; i++)
      values[i] *= scale;
}

// A word may hold any bits, so a product can be NaN, which must be the one NaN.
ALWAYS_INLINE void scale_group(bool integers, int32_t *restrict sums,
                               const Quantisers *restrict by) {
  VECTORISED for (int i = 0; i < QUANTISER_COLUMNS; i++) {
    float value = integers ? (float)shifted(sums[i], by->shift[i]) : bits_to_f32(sums[i]);
    sums[i] = f32_result_bits(value * by->scale[i]);
  }
}

ALWAYS_INLINE void quantise_group(uint8_t *restrict results, const float *restrict values,
                                  const Quantisers *restrict by) {
  VECTORISED for (int i = 0; i < QUANTISER_COLUMNS; i++) results[i] =
      quantise(values[i], by->offset[i], by->low[i]);
}

// This finishes 8-bit results, and leaves others as floats in place of the sums.
ALWAYS_INLINE void scale_by_column(const Op *op, const Conversion *rows, uint8_t *results) {
  bool integers = op->src_type == TYPE_S32, to_bytes = op->dst_size == 1;
  int32_t *sums = rows->sums;
  for (int64_t row = 0; row < rows->rows; row++)
    for (const Quantisers *by = rows->quantisers; by < rows->quantisers + rows->groups; by++) {
      if (integers)
        scale_group(true, sums, by);
      else
        scale_group(false, sums, by);
      if (to_bytes) quantise_group(results, (const float *)sums, by);
      sums += QUANTISER_COLUMNS, results += QUANTISER_COLUMNS;
    }
}

ALWAYS_INLINE void narrow_to_halves(NpuSimd simd, const Op *op, const float *restrict values,
                                    uint16_t *restrict halves, int64_t count) {
  if (op->dst_type == TYPE_F16)
    for (int64_t i = 0; i < count; i += PIECE)
      narrow_f16(simd, halves + i, values + i);
  else
    for (int64_t i = 0; i < count; i++)
      halves[i] = f32_to_bf16(values[i]);
  if (op->fixpipe.saturate) saturate_halves(halves, count, op->dst_type == TYPE_BF16);
}

ALWAYS_INLINE void narrow_to_bytes(const Op *op, const float *restrict values,
                                   uint8_t *restrict bytes, int64_t count) {
  int32_t offset = op->fixpipe.offset, low = lowest_byte(op->dst_type == TYPE_S8);
  for (int64_t i = 0; i < count; i++)
    bytes[i] = quantise(values[i], offset, low);
}

ALWAYS_INLINE void convert(NpuSimd simd, const Op *op, const Conversion *rows, uint8_t *results) {
  int32_t *sums = rows->sums;
  float *values = (float *)sums;
  int64_t count = rows->rows * rows->groups * QUANTISER_COLUMNS;
  if (op->src_type == TYPE_F32 && (op->fixpipe.relu || op->dst_type == TYPE_F16))
    for (int64_t i = 0; i < count; i++)
      sums[i] = f32_result_bits(values[i]);
  // The one NaN is positive, so it stays, and other floats are negative just when their bits are.
  if (op->fixpipe.relu)
    for (int64_t i = 0; i < count; i++)
      sums[i] = sums[i] < 0 ? 0 : sums[i];
  if (op->dst_type == op->src_type) return;
  if (rows->quantisers)
    scale_by_column(op, rows, results);
  else
    scale_alike(op, sums, count);
  if (op->dst_size == 2)
    narrow_to_halves(simd, op, values, (uint16_t *)results, count);
  else if (!rows->quantisers)
    narrow_to_bytes(op, values, results, count);
}
PER_SIMD(convert, (const Op *op, const Conversion *rows, uint8_t *results),
         (simd, op, rows, results));

const uint8_t *convert_sums(NpuSimd simd, const Op *op, const Conversion *rows, uint8_t *results) {
  convert_paths[simd](op, rows, results);
  return op->dst_type == op->src_type ? (const uint8_t *)rows->sums : results;
}
