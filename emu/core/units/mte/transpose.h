// Transposes of small matrices whose rows are datablocks.
//
// Interleaving the two halves of an array rotates the bits of each index by one place. So doing
// it log2(rows) times transposes a matrix, using only the host's cheapest shuffles.
#pragma once

#include "pieces.h"

#define DEFINE_RIFFLES(name, Element, log2_rows, columns)                                          \
  ALWAYS_INLINE void name##_step(Element *restrict to, const Element *restrict from) {             \
    const int half = ((columns) << (log2_rows)) / 2;                                               \
    VECTORISED for (int i = 0; i < half; i++) to[2 * i] = from[i], to[2 * i + 1] = from[half + i]; \
  }                                                                                                \
  ALWAYS_INLINE void name(void *dst, const void *src) {                                            \
    Element odd[(columns) << (log2_rows)], even[(columns) << (log2_rows)];                         \
    name##_step(odd, src);                                                                         \
    name##_step(even, odd);                                                                        \
    if ((log2_rows) > 3) name##_step(odd, even);                                                   \
    if ((log2_rows) > 4) name##_step(even, odd);                                                   \
    name##_step(dst, (log2_rows) % 2 ? even : odd);                                                \
  }

DEFINE_RIFFLES(riffle_32x32_bytes, uint8_t, 5, 32)
DEFINE_RIFFLES(riffle_16x16_halves, uint16_t, 4, 16)
DEFINE_RIFFLES(riffle_16x8_words, uint32_t, 4, 8)
DEFINE_RIFFLES(riffle_8x8_words, uint32_t, 3, 8)

#if HAVE_X86_SIMD
// AVX2 interleaves only within each half of a register. So a register is loaded with half a row
// from the top of the square and half a row from the bottom, and two quarters turn at once.
#define DEFINE_TURN(name, size, interleave_low, interleave_high)                                   \
  TARGET_AVX2 static inline void name(uint8_t *dst, int64_t pitch, const __m128i *src) {           \
    enum { ROWS = 16 / size };                                                                     \
    for (int side = 0; side < 2; side++, src++) {                                                  \
      __m256i rows[ROWS], next[ROWS];                                                              \
      UNROLLED for (int i = 0; i < ROWS; i++) rows[i] =                                            \
          _mm256_loadu2_m128i(src + 2 * (ROWS + i), src + 2 * i);                                  \
      UNROLLED for (int round = 0; 1 << round < ROWS; round++) {                                   \
        UNROLLED for (int i = 0; i < ROWS / 2; i++) {                                              \
          next[2 * i] = interleave_low(rows[i], rows[ROWS / 2 + i]);                               \
          next[2 * i + 1] = interleave_high(rows[i], rows[ROWS / 2 + i]);                          \
        }                                                                                          \
        UNROLLED for (int i = 0; i < ROWS; i++) rows[i] = next[i];                                 \
      }                                                                                            \
      UNROLLED for (int i = 0; i < ROWS; i++, dst += pitch)                                        \
          _mm256_storeu_si256((__m256i *)dst, rows[i]);                                            \
    }                                                                                              \
  }

DEFINE_TURN(turn_bytes, 1, _mm256_unpacklo_epi8, _mm256_unpackhi_epi8)
DEFINE_TURN(turn_halves, 2, _mm256_unpacklo_epi16, _mm256_unpackhi_epi16)
DEFINE_TURN(turn_words, 4, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32)
#endif

// 32 x 32 bytes, 16 x 16 halves or 8 x 8 words.
ALWAYS_INLINE void transpose_square(NpuSimd simd, unsigned size, uint8_t *dst, const void *src) {
#if HAVE_X86_SIMD
  // AVX-512 has no quick shuffle of bytes across a register either.
  if (simd != NPU_SIMD_PORTABLE && size == 1) return turn_bytes(dst, DATABLOCK_BYTES, src);
  if (simd == NPU_SIMD_AVX2 && size == 2) return turn_halves(dst, DATABLOCK_BYTES, src);
  if (simd == NPU_SIMD_AVX2) return turn_words(dst, DATABLOCK_BYTES, src);
#endif
  (void)simd;
  if (size == 1)
    riffle_32x32_bytes(dst, src);
  else if (size == 2)
    riffle_16x16_halves(dst, src);
  else
    riffle_8x8_words(dst, src);
}

// A fractal of words becomes 8 rows of 16, `pitch` words apart.
ALWAYS_INLINE void transpose_16x8_words(NpuSimd simd, uint32_t *dst, int64_t pitch,
                                        const uint8_t *src) {
#if HAVE_X86_SIMD
  if (simd == NPU_SIMD_AVX2) {
    for (int half = 0; half < 2; half++, src += FRACTAL_BYTES / 2)
      turn_words((uint8_t *)(dst + 8 * half), pitch * sizeof *dst, (const __m128i *)src);
    return;
  }
#endif
  (void)simd;
  _Alignas(64) uint32_t turned[8][FRACTAL_ROWS];
  riffle_16x8_words(turned, src);
  for (int row = 0; row < 8; row++)
    copy_datablocks(dst + row * pitch, turned[row], 2);
}
