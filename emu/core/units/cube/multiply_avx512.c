// The product with AVX-512: tiles of 6 x 64, in 24 of the 32 registers. s8 needs VNNI as well.
#include "../simd.h"
#include "product.h"

#if HAVE_X86_SIMD
#define SIMD NPU_SIMD_AVX512
#define TARGET TARGET_AVX512
#define INTEGER_TARGET                                                                             \
  __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")))
typedef float Floats __attribute__((vector_size(64), aligned(4)));
typedef int32_t Words __attribute__((vector_size(64), aligned(4)));
enum { PANEL_GROUPS = 4 };

TARGET ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  return _mm512_fmadd_ps(a, b, sum);
}

INTEGER_TARGET ALWAYS_INLINE Words add_pairs(Words a, Words b, Words sum) {
  return (Words)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

#include "multiply.h"

void multiply_avx512(const Product *product, uint8_t *scratch) { multiply(product, scratch); }
#endif
