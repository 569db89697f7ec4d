// The product of integers with Arm's dot product: tiles of 5 x 16, in 20 of the 32 registers.
#include "../simd.h"
#include "product.h"

#if defined(__aarch64__)
#define SIMD NPU_SIMD_PORTABLE
#define TARGET
// Compilers disagree on how to enable an instruction for one function.
#ifdef __clang__
#define INTEGER_TARGET __attribute__((target("dotprod")))
#define SDOT "sdot"
#else
#define INTEGER_TARGET
#define SDOT ".arch armv8.2-a+dotprod\n\tsdot"
#endif
#define MULTIPLY_INTEGERS multiply_integers_dotprod
typedef float Floats __attribute__((vector_size(16), aligned(4)));
typedef int32_t Words __attribute__((vector_size(16), aligned(4)));
enum { PANEL_GROUPS = 1, WORD_TERMS = 4, A_BIAS = 0 };

INTEGER_TARGET ALWAYS_INLINE Words add_products(Words a, Words b, Words sum) {
  __asm__(SDOT " %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}

#include "multiply_integers.h"
#endif
