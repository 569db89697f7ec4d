// Packs of eight lanes: one datablock of 32-bit elements.
#include "kernels.h"

#if HAVE_X86_SIMD
#define PACK 8
#define TARGET TARGET_AVX2
#define HOST_KERNELS AVX2_KERNELS
#include "all.h"

PACKED Ints load_words(const uint8_t *at, int64_t datablock_stride) {
  (void)datablock_stride;
  return (Ints)_mm256_loadu_si256((const __m256i *)at);
}

PACKED void store_words(uint8_t *at, int64_t datablock_stride, Ints x) {
  (void)datablock_stride;
  _mm256_storeu_si256((__m256i *)at, (__m256i)x);
}

PACKED Ints extend(Halves x) { return (Ints)_mm256_cvtepi16_epi32((__m128i)x); }

PACKED Halves shorten(Ints x) {
  __m256i low = (__m256i)(x & 0xFFFF);
  return (Halves)_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

PACKED Floats from_f16(Halves x) { return _mm256_cvtph_ps((__m128i)x); }
PACKED Halves to_f16(Floats x) { return (Halves)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT); }
PACKED Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }

// Shuffles work within each half of a register, which leaves the middle quarters swapped.
PACKED Floats swap_middle(Floats x) { return (Floats)_mm256_permute4x64_pd((__m256d)x, 0xD8); }

PACKED Floats even_lanes(Floats low, Floats high) {
  return swap_middle(_mm256_shuffle_ps(low, high, 0x88));
}

PACKED Floats odd_lanes(Floats low, Floats high) {
  return swap_middle(_mm256_shuffle_ps(low, high, 0xDD));
}

PACKED unsigned to_lane_bits(Ints condition) { return _mm256_movemask_ps((Floats)condition); }

PACKED Ints from_lane_bits(unsigned bits) {
  Ints own = {1, 2, 4, 8, 16, 32, 64, 128};
  return (ints(bits) & own) == own;
}
#endif
