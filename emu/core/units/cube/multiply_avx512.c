// The product with AVX-512: tiles of 6 x 64, in 24 of the 32 registers. s8 needs VNNI as well.
#include "../simd.h"
#include "product.h"

#if HAVE_X86_SIMD
#define SIMD NPU_SIMD_AVX512
#define TARGET TARGET_AVX512
#define INTEGER_TARGET                                                                             \
  __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")))
#define MULTIPLY_FLOATS multiply_floats_avx512
#define MULTIPLY_INTEGERS multiply_integers_avx512
typedef float Floats __attribute__((vector_size(64), aligned(4)));
typedef int32_t Words __attribute__((vector_size(64), aligned(4)));
enum { PANEL_GROUPS = 4, WORD_TERMS = 4, A_BIAS = 128 };

TARGET ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  return _mm512_fmadd_ps(a, b, sum);
}

INTEGER_TARGET ALWAYS_INLINE Words add_products(Words a, Words b, Words sum) {
  return (Words)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

#include "multiply_floats.h"
#include "multiply_integers.h"
#endif
