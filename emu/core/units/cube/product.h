// The arithmetic of mmad, which every SIMD path does with the same roundings.
#pragma once

#include "fractals.h"

static inline bool is_integer(unsigned type) { return type == TYPE_S8 || type == TYPE_S4; }

// C = start + A x B. Columns past n in C's last group get stray values.
typedef struct {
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

void multiply_portable(const Product *product, uint8_t *scratch);
void multiply_avx2(const Product *product, uint8_t *scratch);
void multiply_avx512(const Product *product, uint8_t *scratch);
