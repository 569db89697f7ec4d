// The product of floats. Besides what multiply.h needs, the including file defines
//
//   MULTIPLY_FLOATS   the name of the host kernel
//   fused(a, b, sum)  sum + a * b, rounded once
//   FUSED_IS_SLOW     if the host has no such instruction
#pragma once

#include "multiply.h"

// Hosts differ in which NaN they give. Looking for one in the total of a panel's results is
// cheaper than mending each result as it is stored.
TARGET ALWAYS_INLINE void settle_nans(const Tile *tile, int64_t rows, int vectors, Floats total) {
  bool any = false;
  EACH(lane, (int)(sizeof total / sizeof(float))) any |= total[lane] != total[lane];
  for (int v = 0; any && v < vectors; v++)
    for (int row = 0; row < rows; row++) {
      Floats *sum = (Floats *)c_at(tile, row, v);
      *sum = (Floats)choose(*sum != *sum, (Words){0} + F32_NAN, (Words)*sum);
    }
}

#define PANEL_FUNCTION float_panel
#define PANEL_TARGET TARGET
#define Sum Floats
#define FIRST(start, offset) (start)
#define STEP fused
#define RESULT(start, sum) (sum)
#define FINISH settle_nans
#include "tiles.h"

#ifdef FUSED_IS_SLOW
// The product of two f16 is exact in f32, so here too a step rounds only once.
#define PANEL_FUNCTION f16_panel
#define PANEL_TARGET TARGET
#define Sum Floats
#define FIRST(start, offset) (start)
#define STEP(a, b, sum) ((sum) + (a) * (b))
#define RESULT(start, sum) (sum)
#define FINISH settle_nans
#include "tiles.h"
#else
#define f16_panel float_panel
#endif

TARGET void MULTIPLY_FLOATS(const Product *product, uint8_t *scratch) {
  switch (product->type) {
  case TYPE_F16: multiply_as(TYPE_F16, f16_panel, product, scratch); break;
  case TYPE_BF16: multiply_as(TYPE_BF16, float_panel, product, scratch); break;
  case TYPE_F32: multiply_as(TYPE_F32, float_panel, product, scratch); break;
  default: __builtin_trap(); // the table has a type that is missing here
  }
}
