// The product of integers. Besides what multiply.h needs, the including file defines
//
//   MULTIPLY_INTEGERS        the name of the host kernel
//   INTEGER_TARGET           the attributes of its innermost code
//   add_products(a, b, sum)  sum + the products of the WORD_TERMS integers in each word
#pragma once

#include "multiply.h"

TARGET ALWAYS_INLINE Words add_saturating(Words a, Words b) {
  typedef uint32_t Wrapping __attribute__((vector_size(sizeof(Words))));
  Words total = (Words)((Wrapping)a + (Wrapping)b);
  return choose(((a ^ total) & (b ^ total)) >> 31, (a >> 31) ^ INT32_MAX, total);
}

// The products of integers cannot overflow on their own, so only adding the start value saturates.
#define PANEL_FUNCTION multiply_tiles
#define PANEL_TARGET INTEGER_TARGET
#define Sum Words
#define FIRST(start, offset) (A_BIAS ? (offset) : (Words){0})
#define STEP add_products
#define RESULT add_saturating
#define FINISH(...)
#include "tiles.h"

// Each sum starts as far below zero as A_BIAS will add to it.
INTEGER_TARGET static void integer_panel(const Tile *first, int64_t rows, int64_t groups) {
  Words offsets[TILE_VECTORS], biases = (Words){0} + (int32_t)BIAS_WORD;
  int64_t vectors = groups * GROUP_VECTORS;
  for (int64_t v = 0; A_BIAS != 0 && v < vectors; v++) {
    Words sum = {0};
    for (int64_t step = 0; step < first->steps; step++)
      sum += add_products(biases, ((const Words *)first->b)[step * vectors + v], (Words){0});
    offsets[v] = -sum;
  }
  Tile tile = *first;
  tile.offsets = offsets;
  multiply_tiles(&tile, rows, groups);
}

TARGET void MULTIPLY_INTEGERS(const Product *product, uint8_t *scratch) {
  switch (product->type) {
  case TYPE_S8: multiply_as(TYPE_S8, integer_panel, product, scratch); break;
  case TYPE_S4: multiply_as(TYPE_S4, integer_panel, product, scratch); break;
  default: __builtin_trap(); // the table has a type that is missing here
  }
}
