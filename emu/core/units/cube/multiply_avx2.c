// The product with AVX2: tiles of 6 x 16, in 12 of the 16 registers.
#include "../simd.h"
#include "product.h"

#if HAVE_X86_SIMD
#define SIMD NPU_SIMD_AVX2
#define TARGET TARGET_AVX2
#define INTEGER_TARGET TARGET_AVX2
#define MULTIPLY_FLOATS multiply_floats_avx2
#define MULTIPLY_INTEGERS multiply_integers_avx2
typedef float Floats __attribute__((vector_size(32), aligned(4)));
typedef int32_t Words __attribute__((vector_size(32), aligned(4)));
enum { PANEL_GROUPS = 1, WORD_TERMS = 2, A_BIAS = 0 };

TARGET ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  return _mm256_fmadd_ps(a, b, sum);
}

TARGET ALWAYS_INLINE Words add_products(Words a, Words b, Words sum) {
  return sum + (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

#include "multiply_floats.h"
#include "multiply_integers.h"
#endif
