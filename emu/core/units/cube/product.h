// The arithmetic of mmad, which every SIMD path does with the same roundings.
#pragma once

#include "fractals.h"

static inline bool is_integer(unsigned type) { return type == TYPE_S8 || type == TYPE_S4; }

// C = start + A x B. Columns past n in C's last group get stray values.
typedef struct Product {
  unsigned type;
  unsigned hf32; // HF32_*
  int64_t k;
  const uint8_t *a, *b;
  Fractals a_layout, b_layout;
  uint8_t *c;
  int64_t c_group_stride;
  // Zero, the bias and C itself differ only in their strides, in bytes.
  const uint8_t *start;
  int64_t start_row_stride, start_group_stride;
} Product;

Multiply multiply_floats_portable, multiply_floats_avx2, multiply_floats_avx512;
Multiply multiply_integers_portable, multiply_integers_dotprod, multiply_integers_avx2,
    multiply_integers_avx_vnni, multiply_integers_avx512;
