#include "scalar.h"

// Rounds to odd, which keeps a second rounding to 16 bits the same as a single one.
static float sticky_float(int64_t value) {
  uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
  if (magnitude >> 24) {
    uint64_t last = 1ull << (40 - __builtin_clzll(magnitude));
    magnitude = (magnitude & -last) | (magnitude & (last - 1) ? last : 0);
  }
  return value < 0 ? -(float)magnitude : (float)magnitude;
}

static int64_t truncate_float(float value) {
  if (value != value) return 0;
  return value >= 0x1p63f ? INT64_MAX : value <= -0x1p63f ? INT64_MIN : (int64_t)value;
}

int64_t scalar_convert(int64_t bits, unsigned dst_type, unsigned src_type) {
  int64_t integer = src_type == TYPE_S32 ? (int32_t)bits : bits;
  bool from_integer = src_type == TYPE_S32 || src_type == TYPE_S64;
  float real = src_type == TYPE_F16    ? f16_to_f32(bits)
               : src_type == TYPE_BF16 ? bf16_to_f32(bits)
               : src_type == TYPE_F32  ? bits_to_f32(bits)
               : dst_type == TYPE_F32  ? (float)integer
                                       : sticky_float(integer);
  switch (dst_type) {
  case TYPE_F16: return f32_to_f16(real);
  case TYPE_BF16: return f32_to_bf16(real);
  case TYPE_F32: return f32_result_bits(real);
  }
  if (!from_integer) integer = truncate_float(real);
  return dst_type == TYPE_S64 ? integer : min_i64(max_i64(integer, INT32_MIN), INT32_MAX);
}
