// Unpacks A and B from their fractals into the 32-bit *words* that the host multiplies: a float,
// or for integers WORD_TERMS neighbours in k. A *step* is one word along k.
#pragma once

#include "../mte/transpose.h"
#include "product.h"

static const uint32_t BIAS_WORD = A_BIAS * 0x01010101u;

static inline int64_t steps_per_datablock(unsigned type) {
  if (is_integer(type)) return (type == TYPE_S4 ? 64 : 32) / WORD_TERMS;
  return type == TYPE_F32 ? 8 : 16;
}

// Whether the host multiplies the words of a datablock as they are.
static inline bool is_in_words(unsigned type) { return steps_per_datablock(type) == 8; }

// Whole datablocks are packed, though the steps past k are not used.
static inline int64_t packed_steps(const Product *product) {
  return product->a_layout.datablocks * steps_per_datablock(product->type);
}

// 16 words from 16 halves, each of which is a float, two s8 or four s4.
ALWAYS_INLINE void widen_datablock(NpuSimd simd, unsigned type, uint32_t *restrict dst,
                                   const void *restrict src) {
  if (type == TYPE_F16)
    widen_f16(simd, (float *)dst, src);
  else if (type == TYPE_BF16)
    for (int i = 0; i < PIECE; i++)
      dst[i] = (uint32_t)((const uint16_t *)src)[i] << 16;
  else if (type == TYPE_S4)
    VECTORISED for (int i = 0; i < DATABLOCK_BYTES; i++) {
      uint8_t pair = ((const uint8_t *)src)[i];
      ((uint16_t *)dst)[i] = (uint8_t)low_s4(pair) | (uint8_t)high_s4(pair) << 8;
    }
  else
    for (int i = 0; i < 2 * PIECE; i++)
      ((int16_t *)dst)[i] = ((const int8_t *)src)[i];
}

// The word of a byte of s4, where a word holds two.
ALWAYS_INLINE uint32_t widen_nibbles(uint8_t pair) {
  return (uint16_t)low_s4(pair) | (uint32_t)(uint16_t)high_s4(pair) << 16;
}

ALWAYS_INLINE void widen_s4_datablock(uint32_t *restrict dst, const uint8_t *restrict src) {
  VECTORISED for (int i = 0; i < DATABLOCK_BYTES; i++) dst[i] = widen_nibbles(src[i]);
}

// Each half holds two steps of one column. The second step's words go `pitch` further on.
ALWAYS_INLINE void widen_s4_steps(uint32_t *restrict dst, int64_t pitch,
                                  const uint16_t *restrict halves) {
  for (int step = 0; step < 2; step++, dst += pitch)
    VECTORISED for (int i = 0; i < PIECE; i++) dst[i] = widen_nibbles(halves[i] >> 8 * step);
}

// Drops 12 fraction bits. A carry raises the exponent, as far as inf.
ALWAYS_INLINE void round_to_hf32(unsigned mode, uint32_t *words, int64_t count) {
  uint32_t to_even = mode == HF32_EVEN;
  for (int64_t i = 0; i < count; i++) {
    uint32_t bits = words[i], magnitude = bits & F32_MAGNITUDE;
    uint32_t rounded = (bits + 0x7FF + (bits >> 12 & to_even)) & ~0xFFFu;
    words[i] = magnitude > F32_INFINITY ? bits : magnitude >> 23 ? rounded : bits - magnitude;
  }
}

// The terms of the last word that lie past k must not count.
ALWAYS_INLINE void end_integers(uint32_t *words, int64_t k) {
  if (k % WORD_TERMS == 0) return;
  uint32_t used = (1u << k % WORD_TERMS * (32 / WORD_TERMS)) - 1, *last = &words[k / WORD_TERMS];
  *last = (*last & used) | (BIAS_WORD & ~used);
}

ALWAYS_INLINE void pack_datablock(NpuSimd simd, unsigned type, uint32_t *restrict dst,
                                  const uint8_t *restrict src) {
  if (is_in_words(type))
    copy_datablocks(dst, src, 1);
  else if (type == TYPE_S4 && WORD_TERMS == 2)
    widen_s4_datablock(dst, src);
  else
    widen_datablock(simd, type, dst, src);
  if (A_BIAS != 0 && is_integer(type))
    VECTORISED for (int64_t step = 0; step < steps_per_datablock(type); step++) dst[step] ^=
        BIAS_WORD;
}

// Rows of A, `pitch` words apart. The fractals are read in the order of their bytes.
ALWAYS_INLINE void pack_a(NpuSimd simd, unsigned type, const Product *product, int64_t first_row,
                          int64_t rows, uint32_t *dst, int64_t pitch) {
  const Fractals layout = product->a_layout;
  for (int64_t top = 0, band; top < rows; top += band) {
    band = min_i64(rows - top, FRACTAL_ROWS - (first_row + top) % FRACTAL_ROWS);
    for (int64_t datablock = 0; datablock < layout.datablocks; datablock++) {
      const uint8_t *src = product->a + fractals_offset(&layout, first_row + top, datablock);
      uint32_t *to = dst + top * pitch + datablock * steps_per_datablock(type);
      for (int64_t row = 0; row < band; row++)
        pack_datablock(simd, type, to + row * pitch, src + row * DATABLOCK_BYTES);
    }
  }
  for (int64_t row = 0; row < rows; row++) {
    if (type == TYPE_F32 && product->hf32)
      round_to_hf32(product->hf32, dst + row * pitch, product->k);
    if (is_integer(type)) end_integers(dst + row * pitch, product->k);
  }
}

// A panel of B: for each step, the words of `groups` column groups.
ALWAYS_INLINE void pack_b(NpuSimd simd, unsigned type, const Product *product, int64_t first_group,
                          int64_t groups, uint32_t *dst) {
  const Fractals layout = product->b_layout;
  int64_t pitch = groups * GROUP_COLUMNS, steps = steps_per_datablock(type);
  _Alignas(64) uint8_t turned[FRACTAL_BYTES];
  for (int64_t datablock = 0; datablock < layout.datablocks; datablock++)
    for (int64_t group = 0; group < groups; group++) {
      const uint8_t *src =
          product->b + fractals_offset(&layout, (first_group + group) * GROUP_COLUMNS, datablock);
      uint32_t *to = dst + datablock * steps * pitch + group * GROUP_COLUMNS;
      if (is_in_words(type)) {
        transpose_16x8_words(simd, to, pitch, src);
        continue;
      }
      transpose_square(simd, 2, turned, src);
      for (int64_t row = 0; row < FRACTAL_ROWS; row++)
        if (type == TYPE_S4 && WORD_TERMS == 2)
          widen_s4_steps(to + 2 * row * pitch, pitch, (uint16_t *)(turned + row * DATABLOCK_BYTES));
        else
          widen_datablock(simd, type, to + row * pitch, turned + row * DATABLOCK_BYTES);
    }
  if (type == TYPE_F32 && product->hf32) round_to_hf32(product->hf32, dst, product->k * pitch);
}
