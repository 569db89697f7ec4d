#include "quantise.h"

#include "pieces.h"

typedef struct {
  bool relu;
  float scale;
  int32_t offset, low, high; // of 8-bit results
} Settings;

static Settings settings_of(const Op *op) {
  int32_t low = op->dst_type == TYPE_S8 ? INT8_MIN : 0;
  float scale = bits_to_f32((uint32_t)op->fixpipe.scale >> 13 << 13);
  return (Settings){op->fixpipe.relu, scale, op->fixpipe.offset, low, low + UINT8_MAX};
}

// As vrelu: -0 gives +0, and NaN stays. Other floats are negative just when their bits are.
ALWAYS_INLINE int32_t relu(unsigned type, int32_t sum) {
  if (type == TYPE_F32) sum = f32_result_bits(bits_to_f32(sum));
  return sum < 0 ? 0 : sum;
}

// The rounded value is held to nine bits before the offset is added. NaN counts as zero.
ALWAYS_INLINE uint8_t quantise(const Settings *settings, float value) {
  const float rounder = 0x1.8p23f; // floats of this size are one apart
  int32_t bits = f32_to_bits(value), magnitude = bits & F32_MAGNITUDE, limit = f32_to_bits(256);
  magnitude = magnitude > F32_INFINITY ? 0 : magnitude < limit ? magnitude : limit;
  float held = bits_to_f32((bits & ~F32_MAGNITUDE) | magnitude);
  int32_t rounded = f32_to_bits(held + rounder) - f32_to_bits(rounder);
  int32_t result = (rounded < 255 ? rounded : 255) + settings->offset;
  result = result < settings->low ? settings->low : result;
  return result > settings->high ? settings->high : result;
}

ALWAYS_INLINE void convert_piece(NpuSimd simd, unsigned to, unsigned from, const Settings *settings,
                                 uint8_t *restrict dst, const int32_t *restrict src) {
  int32_t sums[PIECE];
  float values[PIECE];
  uint16_t halves[PIECE];
  for (int i = 0; i < PIECE; i++)
    sums[i] = settings->relu ? relu(from, src[i]) : src[i];
  for (int i = 0; i < PIECE; i++)
    values[i] = from == TYPE_S32 ? (float)sums[i] * settings->scale : bits_to_f32(sums[i]);
  if (to == from) {
    memcpy(dst, sums, sizeof sums);
  } else if (to == TYPE_F16) {
    narrow_f16(simd, halves, values);
    memcpy(dst, halves, sizeof halves);
  } else if (to == TYPE_BF16) {
    for (int i = 0; i < PIECE; i++)
      halves[i] = f32_to_bf16(values[i]);
    memcpy(dst, halves, sizeof halves);
  } else {
    for (int i = 0; i < PIECE; i++)
      dst[i] = quantise(settings, from == TYPE_S32 ? values[i] : values[i] * settings->scale);
  }
}

ALWAYS_INLINE void convert_pieces(NpuSimd simd, unsigned to, unsigned from, const Op *op,
                                  uint8_t *dst, const uint8_t *src, int64_t step, int64_t pieces) {
  Settings settings = settings_of(op);
  int64_t bytes = PIECE * op->dst_size;
  for (int64_t i = 0; i < pieces; i++)
    convert_piece(simd, to, from, &settings, dst + i * bytes, (const int32_t *)(src + i * step));
}

ALWAYS_INLINE void convert(NpuSimd simd, const Op *op, uint8_t *dst, const uint8_t *src,
                           int64_t step, int64_t pieces) {
#define PAIR(to, from)                                                                             \
  if ((op->dst_type == TYPE_U8 ? TYPE_S8 : op->dst_type) == (to) && op->src_type == (from))        \
  convert_pieces(simd, to, from, op, dst, src, step, pieces)
  PAIR(TYPE_F32, TYPE_F32);
  PAIR(TYPE_F16, TYPE_F32);
  PAIR(TYPE_BF16, TYPE_F32);
  PAIR(TYPE_S8, TYPE_F32);
  PAIR(TYPE_S32, TYPE_S32);
  PAIR(TYPE_F16, TYPE_S32);
  PAIR(TYPE_S8, TYPE_S32);
#undef PAIR
}
PER_SIMD(convert, (const Op *op, uint8_t *dst, const uint8_t *src, int64_t step, int64_t pieces),
         (simd, op, dst, src, step, pieces));

void convert_sums(NpuSimd simd, const Op *op, uint8_t *dst, const uint8_t *src, int64_t step,
                  int64_t pieces) {
  convert_paths[simd](op, dst, src, step, pieces);
}
