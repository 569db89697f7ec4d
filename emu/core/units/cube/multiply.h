// The matrix product, written once for any vector width. A file for each SIMD path defines
//
//   SIMD, TARGET, INTEGER_TARGET  the path, and the attributes of its float and s8 code
//   Floats, Words                 its vectors, of float and of int32_t
//   PANEL_GROUPS                  the column groups that its registers hold for six rows
//   fused(a, b, sum)              sum + a * b, rounded once
//   add_pairs(a, b, sum)          sum + both products of each pair of 16-bit integers
//
// and then includes this one. A tile of C stays in registers while k runs from start to end, so
// each sum takes its terms in ascending order, however wide the vectors are.
#pragma once

#include "pack.h"

enum {
  LANES = sizeof(Words) / sizeof(int32_t),
  GROUP_VECTORS = GROUP_COLUMNS / LANES,
  TILE_ROWS = 6,
  TILE_VECTORS = PANEL_GROUPS * GROUP_VECTORS,
  PACKED_BYTES = SCRATCH_BYTES / 2, // for each of A and B
};

#define UNROLLED _Pragma("GCC unroll 8")

// Some rows of A times a panel of B, both packed.
typedef struct {
  const uint32_t *a, *b;
  int64_t a_pitch, steps;
  int64_t first_row, rows, first_group, groups;
} Panel;

// Vector `v` of a row of C, or of its start values.
TARGET ALWAYS_INLINE Words *vector_at(const uint8_t *row, int64_t group_stride, int v) {
  return (Words *)(row + v / GROUP_VECTORS * group_stride) + v % GROUP_VECTORS;
}

TARGET ALWAYS_INLINE Words choose(Words mask, Words yes, Words no) {
  return (mask & yes) | (~mask & no);
}

TARGET ALWAYS_INLINE Words float_result(Words start, Words sum) {
  (void)start;
  return choose((Floats)sum != (Floats)sum, (Words){0} + F32_NAN, sum);
}

// The products of s8 cannot overflow on their own, so this is the one place that saturates.
TARGET ALWAYS_INLINE Words integer_result(Words start, Words sum) {
  typedef uint32_t Wrapping __attribute__((vector_size(sizeof(Words))));
  Words total = (Words)((Wrapping)start + (Wrapping)sum);
  return choose(((start ^ total) & (sum ^ total)) >> 31, start >> 31 ^ INT32_MAX, total);
}

TARGET ALWAYS_INLINE Words add_floats(Words a, Words b, Words sum) {
  return (Words)fused((Floats)a, (Floats)b, (Floats)sum);
}

// Defines `name`, which multiplies a panel tile by tile. It is a macro because the s8 copy may
// need other host instructions than the float one.
#define DEFINE_PANEL(name, target, begins_at_start, add_step, result)                              \
  target ALWAYS_INLINE void name##_tile(const Product *product, const Panel *panel, int64_t row,   \
                                        const int rows, const int vectors) {                       \
    Words sums[TILE_ROWS][TILE_VECTORS];                                                           \
    const Tile tile = tile_at(product, panel, row);                                                \
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++)             \
        sums[i][v] = begins_at_start ? start_of(&tile, i, v) : (Words){0};                         \
    prefetch_below(&tile, rows, vectors);                                                          \
    const Words *b = (const Words *)panel->b;                                                      \
    for (int64_t step = 0; step < panel->steps; step++, b += vectors)                              \
      UNROLLED for (int i = 0; i < rows; i++) {                                                    \
        Words a = (Words){0} + (int32_t)tile.a[i * panel->a_pitch + step];                         \
        UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] = add_step(a, b[v], sums[i][v]);     \
      }                                                                                            \
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++) *           \
        vector_at(tile.c + i * GROUP_ROW_BYTES, tile.c_group_stride, v) =                          \
        result(start_of(&tile, i, v), sums[i][v]);                                                 \
  }                                                                                                \
  target ALWAYS_INLINE void name##_rows(const Product *product, const Panel *panel, int vectors) { \
    int64_t row = 0;                                                                               \
    for (; panel->rows - row >= TILE_ROWS && panel->rows - row != 8; row += TILE_ROWS)             \
      name##_tile(product, panel, row, TILE_ROWS, vectors);                                        \
    for (; panel->rows - row >= 4; row += 4)                                                       \
      name##_tile(product, panel, row, 4, vectors);                                                \
    for (; row < panel->rows; row++)                                                               \
      name##_tile(product, panel, row, 1, vectors);                                                \
  }                                                                                                \
  target static void name(const Product *product, const Panel *panel) {                            \
    if (PANEL_GROUPS >= 4 && panel->groups == 4)                                                   \
      name##_rows(product, panel, 4 * GROUP_VECTORS);                                              \
    else if (PANEL_GROUPS >= 2 && panel->groups == 2)                                              \
      name##_rows(product, panel, 2 * GROUP_VECTORS);                                              \
    else                                                                                           \
      name##_rows(product, panel, GROUP_VECTORS);                                                  \
  }

typedef struct {
  const uint32_t *a;
  const uint8_t *start;
  uint8_t *c;
  int64_t start_row_stride, start_group_stride, c_group_stride;
} Tile;

ALWAYS_INLINE Tile tile_at(const Product *product, const Panel *panel, int64_t row) {
  int64_t i = panel->first_row + row, group = panel->first_group;
  return (Tile){panel->a + row * panel->a_pitch,
                product->start + group * product->start_group_stride +
                    i * product->start_row_stride,
                product->c + group * product->c_group_stride + i * GROUP_ROW_BYTES,
                product->start_row_stride,
                product->start_group_stride,
                product->c_group_stride};
}

TARGET ALWAYS_INLINE Words start_of(const Tile *tile, int i, int v) {
  return *vector_at(tile->start + i * tile->start_row_stride, tile->start_group_stride, v);
}

TARGET ALWAYS_INLINE void prefetch_below(const Tile *tile, int rows, int vectors) {
  UNROLLED for (int i = rows; i < 2 * rows; i++)
      UNROLLED for (int v = 0; v < vectors; v += GROUP_VECTORS)
          __builtin_prefetch(vector_at(tile->c + i * GROUP_ROW_BYTES, tile->c_group_stride, v));
}

DEFINE_PANEL(multiply_floats, TARGET, true, add_floats, float_result)
DEFINE_PANEL(multiply_integers, INTEGER_TARGET, false, add_pairs, integer_result)

TARGET ALWAYS_INLINE void multiply_as(unsigned type, const Product *product, uint8_t *scratch) {
  uint32_t *a = (uint32_t *)scratch, *b = (uint32_t *)(scratch + PACKED_BYTES);
  int64_t m = product->a_layout.lines,
          groups = ceil_div_i64(product->b_layout.lines, GROUP_COLUMNS);
  int64_t words = product->a_layout.blocks * steps_per_block(type);
  // A cache line more keeps the rows of a tile out of one another's cache sets.
  Panel panel = {.a = a, .b = b, .a_pitch = words + 16, .steps = steps_of(product)};
  int64_t most_rows = PACKED_BYTES / (panel.a_pitch * SUM_BYTES);
  int64_t most_groups = min_i64(PANEL_GROUPS, PACKED_BYTES / (words * GROUP_ROW_BYTES));
  for (; panel.first_row < m; panel.first_row += panel.rows) {
    panel.rows = min_i64(most_rows, m - panel.first_row);
    pack_a(SIMD, type, product, panel.first_row, panel.rows, a, panel.a_pitch);
    for (panel.first_group = 0; panel.first_group < groups; panel.first_group += panel.groups) {
      panel.groups = min_i64(most_groups, groups - panel.first_group);
      if (panel.groups == 3) panel.groups = 2;
      pack_b(SIMD, type, product, panel.first_group, panel.groups, b);
      (type == TYPE_S8 ? multiply_integers : multiply_floats)(product, &panel);
    }
  }
}

TARGET static void multiply(const Product *product, uint8_t *scratch) {
  switch (product->type) {
  case TYPE_F16: multiply_as(TYPE_F16, product, scratch); break;
  case TYPE_BF16: multiply_as(TYPE_BF16, product, scratch); break;
  case TYPE_F32: multiply_as(TYPE_F32, product, scratch); break;
  default: multiply_as(TYPE_S8, product, scratch);
  }
}
