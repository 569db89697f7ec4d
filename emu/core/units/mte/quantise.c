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

// Leaves a result in place of each sum: an 8-bit one as an s32, or else a float. Keeping to 32 bits
// lets one host vector hold a whole group. A word may hold any bits, so a product can be NaN.
ALWAYS_INLINE void scale_groups(const Conversion *rows, const bool integers, const bool to_bytes) {
  int32_t *restrict sums = rows->sums;
  for (int64_t row = 0; row < rows->rows; row++)
    for (int64_t group = 0; group < rows->groups; group++, sums += QUANTISER_COLUMNS) {
      const Quantisers *restrict by = &rows->quantisers[group];
      NOT_UNROLLED for (int i = 0; i < QUANTISER_COLUMNS; i++) {
        float sum = integers ? (float)shifted(sums[i], by->shift[i]) : bits_to_f32(sums[i]);
        float value = sum * by->scale[i];
        sums[i] =
            to_bytes ? quantise(value, by->offset[i], by->low[i]) : (int32_t)f32_result_bits(value);
      }
    }
}

// This finishes 8-bit results, and leaves others as floats in place of the sums.
ALWAYS_INLINE void scale_by_column(const Op *op, const Conversion *rows, uint8_t *restrict results,
                                   int64_t count) {
  if (op->dst_size == 2) return scale_groups(rows, true, false);
  if (op->src_type == TYPE_S32)
    scale_groups(rows, true, true);
  else
    scale_groups(rows, false, true);
  const int32_t *restrict wide = rows->sums;
  for (int64_t i = 0; i < count; i++)
    results[i] = wide[i];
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

ALWAYS_INLINE void convert_rows(NpuSimd simd, const Op *op, const Conversion *rows,
                                uint8_t *results) {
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
    scale_by_column(op, rows, results, count);
  else
    scale_alike(op, sums, count);
  if (op->dst_size == 2)
    narrow_to_halves(simd, op, values, (uint16_t *)results, count);
  else if (!rows->quantisers)
    narrow_to_bytes(op, values, results, count);
}
PER_SIMD(convert_rows, (const Op *op, const Conversion *rows, uint8_t *results),
         (simd, op, rows, results));

const uint8_t *convert_sums(const HostThread *host, const Op *op, const Conversion *rows,
                            uint8_t *results) {
  host->kernels->convert_rows(op, rows, results);
  return op->dst_type == op->src_type ? (const uint8_t *)rows->sums : results;
}
