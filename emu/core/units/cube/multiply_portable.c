// The product for any host: tiles of 16 columns, in 128-bit vectors.
#include "../simd.h"
#include "product.h"

#define SIMD NPU_SIMD_PORTABLE
#define TARGET
#define INTEGER_TARGET
#define MULTIPLY_FLOATS multiply_floats_portable
#define MULTIPLY_INTEGERS multiply_integers_portable
typedef float Floats __attribute__((vector_size(16), aligned(4)));
typedef int32_t Words __attribute__((vector_size(16), aligned(4)));
enum { PANEL_GROUPS = 1, WORD_TERMS = 2, A_BIAS = 0 };

#if HAVE_X86_SIMD && !defined(__FMA__)
#define FUSED_IS_SLOW

// The product is exact in a double. The sum is rounded to odd, so that rounding it again, to a
// float, gives what one rounding would. The C library's fmaf is many times slower.
ALWAYS_INLINE __m128 fused_low_half(__m128 a, __m128 b, __m128 sum) {
  __m128d product = _mm_cvtps_pd(a) * _mm_cvtps_pd(b), start = _mm_cvtps_pd(sum);
  __m128d total = product + start, taken = total - product;
  __m128d lost = (product - (total - taken)) + (start - taken);
  __m128i too_large = (__m128i)(lost * total < 0), too_small = (__m128i)(lost * total > 0);
  return _mm_cvtpd_ps((__m128d)(((__m128i)total + too_large) | ((too_large | too_small) & 1)));
}

ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  __m128 high = fused_low_half(_mm_movehl_ps(a, a), _mm_movehl_ps(b, b), _mm_movehl_ps(sum, sum));
  return _mm_movelh_ps(fused_low_half(a, b, sum), high);
}
#else
ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  return (Floats){__builtin_fmaf(a[0], b[0], sum[0]), __builtin_fmaf(a[1], b[1], sum[1]),
                  __builtin_fmaf(a[2], b[2], sum[2]), __builtin_fmaf(a[3], b[3], sum[3])};
}
#endif

// A product of two s8 fits in 16 bits.
ALWAYS_INLINE Words add_products(Words a, Words b, Words sum) {
  typedef uint16_t Halves __attribute__((vector_size(16)));
  typedef uint32_t Pairs __attribute__((vector_size(16)));
  Pairs products = (Pairs)((Halves)a * (Halves)b);
  return sum + ((Words)(products << 16) >> 16) + ((Words)products >> 16);
}

#include "multiply_floats.h"
#include "multiply_integers.h"
