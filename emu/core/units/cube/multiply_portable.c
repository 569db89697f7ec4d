// The product for any host: tiles of 6 x 16 in 128-bit vectors.
#include "../simd.h"
#include "product.h"

#define SIMD NPU_SIMD_PORTABLE
#define TARGET
#define INTEGER_TARGET
typedef float Floats __attribute__((vector_size(16), aligned(4)));
typedef int32_t Words __attribute__((vector_size(16), aligned(4)));
enum { PANEL_GROUPS = 1 };

ALWAYS_INLINE Floats fused(Floats a, Floats b, Floats sum) {
  for (int i = 0; i < 4; i++)
    sum[i] = __builtin_fmaf(a[i], b[i], sum[i]);
  return sum;
}

// A product of two s8 fits in 16 bits.
ALWAYS_INLINE Words add_pairs(Words a, Words b, Words sum) {
  typedef uint16_t Halves __attribute__((vector_size(16)));
  typedef uint32_t Pairs __attribute__((vector_size(16)));
  Pairs products = (Pairs)((Halves)a * (Halves)b);
  return sum + ((Words)(products << 16) >> 16) + ((Words)products >> 16);
}

#include "multiply.h"

void multiply_portable(const Product *product, uint8_t *scratch) { multiply(product, scratch); }
