// Packs of sixteen lanes: two datablocks of 32-bit elements, which need not be neighbours.
#include "kernels.h"

#if HAVE_X86_SIMD
#define PACK 16
#define TARGET TARGET_AVX512
#define HOST_KERNELS AVX512_KERNELS
#define HOST_SCALES_AND_FIXES_NAN
#include "all.h"

PACKED Ints load_words(const uint8_t *at, int64_t datablock_stride) {
  __m512i low = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)at));
  return (Ints)_mm512_inserti32x8(low, _mm256_loadu_si256((const __m256i *)(at + datablock_stride)),
                                  1);
}

PACKED void store_words(uint8_t *at, int64_t datablock_stride, Ints x) {
  _mm256_storeu_si256((__m256i *)at, _mm512_castsi512_si256((__m512i)x));
  _mm256_storeu_si256((__m256i *)(at + datablock_stride), _mm512_extracti32x8_epi32((__m512i)x, 1));
}

PACKED Ints extend(Halves x) { return (Ints)_mm512_cvtepi16_epi32((__m256i)x); }
PACKED Halves shorten(Ints x) { return (Halves)_mm512_cvtepi32_epi16((__m512i)x); }
PACKED Floats from_f16(Halves x) { return _mm512_cvtph_ps((__m256i)x); }

PACKED Halves to_f16(Floats x) {
  return (Halves)_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT);
}

PACKED Floats scaled(Floats x, Ints exponent) { return _mm512_scalef_ps(x, to_floats(exponent)); }

// A digit for each class of value: the two kinds of NaN take the first operand, and the rest stay.
PACKED Floats with_one_nan(Floats x) {
  return _mm512_fixupimm_ps((Floats)ints(F32_NAN), x, (__m512i)ints(0x11111100), 0);
}

PACKED Floats square_root(Floats x) { return _mm512_sqrt_ps(x); }

PACKED Floats every_other(Floats low, Floats high, int first) {
  Ints evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  return _mm512_permutex2var_ps(low, (__m512i)(evens + first), high);
}

PACKED Floats even_lanes(Floats low, Floats high) { return every_other(low, high, 0); }
PACKED Floats odd_lanes(Floats low, Floats high) { return every_other(low, high, 1); }
PACKED unsigned to_lane_bits(Ints condition) { return _mm512_movepi32_mask((__m512i)condition); }
PACKED Ints from_lane_bits(unsigned bits) { return (Ints)_mm512_movm_epi32(bits); }
#endif
