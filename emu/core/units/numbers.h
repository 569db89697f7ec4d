// One float at a time: the formats, and the rules that every unit shares.
// Subnormals are kept, and a result that is NaN is always the same one: positive and quiet.
#pragma once

#include "../base.h"

enum {
  F16_SIGN = 0x8000,
  F16_INFINITY = 0x7C00,
  F16_NAN = 0x7E00,
  BF16_INFINITY = 0x7F80,
  BF16_NAN = 0x7FC0,
  F32_INFINITY = 0x7F800000,
  F32_NAN = 0x7FC00000,
  F32_MAGNITUDE = 0x7FFFFFFF,
};

static inline float bits_to_f32(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t f32_to_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// The bits to store for a computed value.
static inline uint32_t f32_result_bits(float value) {
  return value != value ? F32_NAN : f32_to_bits(value);
}

// Exact. A NaN stays a NaN, with its sign and payload.
static inline float f16_to_f32(uint16_t half) {
  uint32_t sign = (uint32_t)(half & F16_SIGN) << 16, magnitude = half & ~F16_SIGN;
  if (magnitude < 0x400) return bits_to_f32(sign | f32_to_bits((float)magnitude * 0x1p-24f));
  uint32_t rebias = magnitude >= F16_INFINITY ? 255 - 31 : 127 - 15;
  return bits_to_f32(sign | ((magnitude << 13) + (rebias << 23)));
}

// To nearest even; overflows to infinity.
static inline uint16_t f32_to_f16(float value) {
  uint32_t bits = f32_to_bits(value), sign = bits >> 16 & F16_SIGN;
  uint32_t magnitude = bits & F32_MAGNITUDE;
  if (magnitude > F32_INFINITY) return F16_NAN;
  if (magnitude >= f32_to_bits(0x1p16f)) return sign | F16_INFINITY;
  // Next to 0.5, floats lie as far apart as subnormal halves do, so the addition rounds for us.
  if (magnitude < f32_to_bits(0x1p-14f))
    return sign | (f32_to_bits(bits_to_f32(magnitude) + 0.5f) - f32_to_bits(0.5f));
  return sign | (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

static inline float bf16_to_f32(uint16_t half) { return bits_to_f32((uint32_t)half << 16); }

// To nearest even; overflows to infinity.
static inline uint16_t f32_to_bf16(float value) {
  uint32_t bits = f32_to_bits(value);
  return value != value ? BF16_NAN : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// The even and the odd element of a byte of s4.
static inline int8_t low_s4(uint8_t pair) { return ((pair & 0xF) ^ 8) - 8; }
static inline int8_t high_s4(uint8_t pair) { return ((pair >> 4) ^ 8) - 8; }

// NaN wins, and +0 is above -0.
static inline float max_f32(float a, float b) {
  if (a == b) return bits_to_f32(f32_to_bits(a) & f32_to_bits(b));
  return a > b ? a : a < b ? b : bits_to_f32(F32_NAN);
}

static inline float min_f32(float a, float b) {
  if (a == b) return bits_to_f32(f32_to_bits(a) | f32_to_bits(b));
  return a < b ? a : a > b ? b : bits_to_f32(F32_NAN);
}

// Saturation mode: inf becomes the largest finite value of its sign, and NaN becomes +0. `infinity`
// is the format's +inf.
static inline uint32_t saturated_bits(uint32_t bits, uint32_t infinity) {
  uint32_t magnitude = bits & (infinity | (infinity - 1));
  return magnitude > infinity ? 0 : bits - (magnitude == infinity);
}

// The same in 16-bit arithmetic, which vectorises twice as wide.
ALWAYS_INLINE void saturate_halves(uint16_t *halves, int64_t count, bool is_bf16) {
  int16_t infinity = is_bf16 ? BF16_INFINITY : F16_INFINITY;
  for (int64_t i = 0; i < count; i++) {
    int16_t magnitude = halves[i] & (F16_SIGN - 1);
    halves[i] = magnitude > infinity ? 0 : halves[i] - (magnitude == infinity);
  }
}
