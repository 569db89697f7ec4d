// Scaling to 8 bits, which Fixpipe and vdeq share, and the words that give each column its own.
#pragma once

#include "handler.h"
#include "numbers.h"

enum { QUANTISER_COLUMNS = 16, SIGNED_BIT = 46 };

// The low 13 bits of a scale are ignored.
static inline float scale_of(uint64_t word) { return bits_to_f32((uint32_t)word >> 13 << 13); }

static inline int32_t lowest_byte(bool is_signed) { return is_signed ? INT8_MIN : 0; }

// The rounded value is held to nine bits before the offset is added. NaN counts as zero. The result
// is one of the 256 values from `low` on.
ALWAYS_INLINE int32_t quantise(float value, int32_t offset, int32_t low) {
  const float rounder = 0x1.8p23f; // floats of this size are one apart
  int32_t bits = f32_to_bits(value), magnitude = bits & F32_MAGNITUDE, limit = f32_to_bits(256);
  magnitude = magnitude > F32_INFINITY ? 0 : magnitude;
  float held = bits_to_f32((bits & ~F32_MAGNITUDE) | (magnitude < limit ? magnitude : limit));
  int32_t rounded = f32_to_bits(held + rounder) - f32_to_bits(rounder);
  int32_t result = (rounded < 255 ? rounded : 255) + offset;
  result = result < low ? low : result;
  return result > low + UINT8_MAX ? low + UINT8_MAX : result;
}

// The parameters of 16 neighbouring columns, laid out so that loops over them vectorise.
typedef struct {
  float scale[QUANTISER_COLUMNS];
  int32_t shift[QUANTISER_COLUMNS]; // 0: the sum is neither shifted nor held to s16
  int32_t offset[QUANTISER_COLUMNS], low[QUANTISER_COLUMNS];
} Quantisers;

// From `count` words. The other columns get a scale of zero.
static inline void read_quantisers(Quantisers *to, const uint8_t *words, int64_t count) {
  for (int i = 0; i < QUANTISER_COLUMNS; i++) {
    uint64_t word = i < count ? ((const uint64_t *)words)[i] : 0;
    to->scale[i] = scale_of(word);
    to->shift[i] = word >> 36 & 1 ? (word >> 32 & 15) + 1 : 0;
    to->offset[i] = (int32_t)((word >> 37 & 511) ^ 256) - 256;
    to->low[i] = lowest_byte(word >> SIGNED_BIT & 1);
  }
}
