// The matrix product, written once for any vector width. A file for each SIMD path defines
//
//   SIMD, TARGET, INTEGER_TARGET  the path, and the attributes of its float and s8 code
//   Floats, Words                 its vectors, of float and of int32_t
//   PANEL_GROUPS                  the column groups that its registers hold for six rows
//   fused(a, b, sum)              sum + a * b, rounded once
//   FUSED_IS_SLOW                 if the host has no such instruction
//   add_pairs(a, b, sum)          sum + both products of each pair of 16-bit integers
//
// and then includes this one. A tile of C stays in registers while k runs from start to end, so
// each sum takes its terms in ascending order, however wide the vectors are.
#pragma once

#include "pack.h"

enum {
  GROUP_VECTORS = GROUP_ROW_BYTES / sizeof(Words),
  TILE_ROWS = 6,
  TILE_VECTORS = PANEL_GROUPS * GROUP_VECTORS,
  PACKED_BYTES = SCRATCH_BYTES / 2, // for each of A and B
};

#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

// The corner of a tile, in packed A and B, in the start values and in C.
typedef struct {
  const int32_t *a, *b;
  int64_t a_pitch, steps;
  const uint8_t *start;
  uint8_t *c;
  int64_t start_row_stride, start_group_stride, c_group_stride;
} Tile;

ALWAYS_INLINE const uint8_t *start_at(const Tile *tile, int row, int vector) {
  return tile->start + row * tile->start_row_stride +
         vector / GROUP_VECTORS * tile->start_group_stride + vector % GROUP_VECTORS * sizeof(Words);
}

ALWAYS_INLINE uint8_t *c_at(const Tile *tile, int row, int vector) {
  return tile->c + row * GROUP_ROW_BYTES + vector / GROUP_VECTORS * tile->c_group_stride +
         vector % GROUP_VECTORS * sizeof(Words);
}

ALWAYS_INLINE void move_down(Tile *tile, int64_t rows) {
  tile->a += rows * tile->a_pitch;
  tile->start += rows * tile->start_row_stride;
  tile->c += rows * GROUP_ROW_BYTES;
}

TARGET ALWAYS_INLINE Words choose(Words mask, Words yes, Words no) {
  return (mask & yes) | (~mask & no);
}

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

TARGET ALWAYS_INLINE Words add_saturating(Words a, Words b) {
  typedef uint32_t Wrapping __attribute__((vector_size(sizeof(Words))));
  Words total = (Words)((Wrapping)a + (Wrapping)b);
  return choose(((a ^ total) & (b ^ total)) >> 31, (a >> 31) ^ INT32_MAX, total);
}

#define PANEL_FUNCTION multiply_floats
#define PANEL_TARGET TARGET
#define Sum Floats
#define FIRST(start) (start)
#define STEP fused
#define RESULT(start, sum) (sum)
#define FINISH settle_nans
#include "tiles.h"

// The products of integers cannot overflow on their own, so only adding the start value saturates.
#define PANEL_FUNCTION multiply_integers
#define PANEL_TARGET INTEGER_TARGET
#define Sum Words
#define FIRST(start) ((Words){0})
#define STEP add_pairs
#define RESULT add_saturating
#define FINISH(...)
#include "tiles.h"

#ifdef FUSED_IS_SLOW
// The product of two f16 is exact in f32, so here too a step rounds only once.
#define PANEL_FUNCTION multiply_f16
#define PANEL_TARGET TARGET
#define Sum Floats
#define FIRST(start) (start)
#define STEP(a, b, sum) ((sum) + (a) * (b))
#define RESULT(start, sum) (sum)
#define FINISH settle_nans
#include "tiles.h"
#else
#define multiply_f16 multiply_floats
#endif

// Packed rows of A, from `row` on, times all of B, which is packed a panel at a time.
TARGET ALWAYS_INLINE void multiply_rows(unsigned type, const Product *product, Tile tile,
                                        int64_t row, int64_t rows, uint32_t *panel) {
  int64_t all_groups = ceil_div_i64(product->b_layout.lines, GROUP_COLUMNS), groups = PANEL_GROUPS;
  for (int64_t group = 0; group < all_groups; group += groups) {
    while (group + groups > all_groups ||
           groups * packed_steps(product) * GROUP_ROW_BYTES > PACKED_BYTES)
      groups /= 2;
    pack_b(SIMD, type, product, group, groups, panel);
    tile.start = product->start + row * tile.start_row_stride + group * tile.start_group_stride;
    tile.c = product->c + row * GROUP_ROW_BYTES + group * tile.c_group_stride;
    if (is_integer(type))
      multiply_integers(&tile, rows, groups);
    else if (type == TYPE_F16)
      multiply_f16(&tile, rows, groups);
    else
      multiply_floats(&tile, rows, groups);
  }
}

TARGET ALWAYS_INLINE void multiply_as(unsigned type, const Product *product, uint8_t *scratch) {
  uint32_t *a = (uint32_t *)scratch, *b = (uint32_t *)(scratch + PACKED_BYTES);
  // A cache line more keeps the rows of a tile out of one another's cache sets.
  int64_t pitch = packed_steps(product) + 16, m = product->a_layout.lines;
  int64_t most_rows = PACKED_BYTES / (pitch * sizeof *a);
  Tile tile = {.a = (const int32_t *)a,
               .b = (const int32_t *)b,
               .a_pitch = pitch,
               .steps = is_integer(type) ? (product->k + 1) / 2 : product->k,
               .start_row_stride = product->start_row_stride,
               .start_group_stride = product->start_group_stride,
               .c_group_stride = product->c_group_stride};
  for (int64_t row = 0; row < m; row += most_rows) {
    int64_t rows = min_i64(most_rows, m - row);
    pack_a(SIMD, type, product, row, rows, a, pitch);
    multiply_rows(type, product, tile, row, rows, b);
  }
}

TARGET static void multiply(const Product *product, uint8_t *scratch) {
  switch (product->type) {
  case TYPE_F16: multiply_as(TYPE_F16, product, scratch); break;
  case TYPE_BF16: multiply_as(TYPE_BF16, product, scratch); break;
  case TYPE_F32: multiply_as(TYPE_F32, product, scratch); break;
  case TYPE_S8: multiply_as(TYPE_S8, product, scratch); break;
  case TYPE_S4: multiply_as(TYPE_S4, product, scratch); break;
  default: __builtin_trap(); // the table has a type that is missing here
  }
}
