// Unpacks A and B from their fractals into the 32-bit *words* that the host multiplies: a float,
// or for s8 two neighbours in k as 16-bit integers. A *step* is one word along k.
#pragma once

#include "../mte/transpose.h"
#include "product.h"

static inline int64_t steps_per_datablock(unsigned type) { return type == TYPE_F32 ? 8 : 16; }

// Whole datablocks are packed, though the steps past k are not used.
static inline int64_t packed_steps(const Product *product) {
  return product->a_layout.datablocks * steps_per_datablock(product->type);
}

// 16 words from 16 halves, each of which is a float or a pair of s8.
ALWAYS_INLINE void widen_datablock(NpuSimd simd, unsigned type, uint32_t *restrict dst,
                                   const void *restrict src) {
  if (type == TYPE_F16)
    widen_f16(simd, (float *)dst, src);
  else if (type == TYPE_BF16)
    for (int i = 0; i < PIECE; i++)
      dst[i] = (uint32_t)((const uint16_t *)src)[i] << 16;
  else
    for (int i = 0; i < 2 * PIECE; i++)
      ((int16_t *)dst)[i] = ((const int8_t *)src)[i];
}

// Rows of A, `pitch` words apart.
ALWAYS_INLINE void pack_a(NpuSimd simd, unsigned type, const Product *product, int64_t first_row,
                          int64_t rows, uint32_t *dst, int64_t pitch) {
  const Fractals layout = product->a_layout;
  for (int64_t row = first_row; row < first_row + rows; row++, dst += pitch) {
    const uint8_t *src = product->a + fractals_offset(&layout, row, 0);
    for (int64_t datablock = 0; datablock < layout.datablocks; datablock++)
      if (type == TYPE_F32)
        copy_datablocks(dst + datablock * steps_per_datablock(type),
                        src + datablock * layout.depth_stride, 1);
      else
        widen_datablock(simd, type, dst + datablock * PIECE, src + datablock * layout.depth_stride);
    // An odd k leaves half a word that must not count.
    if (type == TYPE_S8 && product->k % 2) ((int16_t *)dst)[product->k] = 0;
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
      if (type == TYPE_F32) {
        transpose_16x8_words(simd, to, pitch, src);
        continue;
      }
      transpose_square(simd, 2, turned, src);
      for (int64_t step = 0; step < steps; step++, to += pitch)
        widen_datablock(simd, type, to, turned + step * DATABLOCK_BYTES);
    }
}
