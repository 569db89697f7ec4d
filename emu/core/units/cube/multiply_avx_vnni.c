// The product of integers with AVX-VNNI: tiles of 6 x 16, in 12 of the 16 registers.
#include "../simd.h"
#include "product.h"

#if HAVE_AVX_VNNI
#define SIMD NPU_SIMD_AVX2
#define TARGET TARGET_AVX2
#define INTEGER_TARGET __attribute__((target("avx2,fma,f16c,avxvnni")))
#define MULTIPLY_INTEGERS multiply_integers_avx_vnni
typedef float Floats __attribute__((vector_size(32), aligned(4)));
typedef int32_t Words __attribute__((vector_size(32), aligned(4)));
enum { PANEL_GROUPS = 1, WORD_TERMS = 4, A_BIAS = 128 };

INTEGER_TARGET ALWAYS_INLINE Words add_products(Words a, Words b, Words sum) {
  return (Words)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}

#include "multiply_integers.h"
#endif
