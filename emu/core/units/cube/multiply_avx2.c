// The product with AVX2: tiles of 6 x 16, in 12 of the 16 registers.
#include "../simd.h"
#include "product.h"

#if HAVE_X86_SIMD
#define SIMD NPU_SIMD_AVX2
#define TARGET TARGET_AVX2
#define INTEGER_TARGET TARGET_AVX2
typedef float Floats __attribute__((vector_size(32), aligned(4)));
typedef int32_t Words __attribute__((vector_size(32), aligned(4)));
enum { PANEL_GROUPS = 1 };

TARGET ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  return _mm256_fmadd_ps(a, b, sum);
}

TARGET ALWAYS_INLINE Words add_pairs(Words a, Words b, Words sum) {
  return sum + (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

#include "multiply.h"

void multiply_avx2(const Product *product, uint8_t *scratch) { multiply(product, scratch); }
#endif
