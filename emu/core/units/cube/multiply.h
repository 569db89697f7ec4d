// The matrix product, written once for any vector width. A file for each SIMD path defines
//
//   SIMD, TARGET   the path, and the attributes of its code
//   Floats, Words  its vectors, of float and of int32_t
//   PANEL_GROUPS   the column groups that its registers hold for a tile
//   WORD_TERMS     the integers that it multiplies in a word: two of 16 bits, or four of 8
//   A_BIAS         128 if the four of A must be unsigned, or else 0
//
// and then includes multiply_floats.h, multiply_integers.h or both. A tile of C stays in registers
// while k runs from start to end, so each sum takes its terms in ascending order, however wide the
// vectors are.
#pragma once

#include "pack.h"

enum {
  GROUP_VECTORS = GROUP_ROW_BYTES / sizeof(Words),
#if defined(__aarch64__)
  TILE_ROWS = 5, // a step's values of A stay in registers too
#else
  TILE_ROWS = 6,
#endif
  TILE_VECTORS = PANEL_GROUPS * GROUP_VECTORS,
  PACKED_BYTES = SCRATCH_BYTES / 2, // for each of A and B
};

#define EACH(index, count) UNROLLED for (int index = 0; index < (count); index++)

// The corner of a tile, in packed A and B, in the start values and in C.
typedef struct {
  const int32_t *a, *b;
  int64_t a_pitch, steps;
  const Words *offsets; // of integers: for each vector of the panel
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

typedef void Panel(const Tile *first, int64_t rows, int64_t groups);

// Packed rows of A, from `row` on, times all of B, which is packed a panel at a time.
TARGET ALWAYS_INLINE void multiply_rows(unsigned type, Panel *multiply_panel,
                                        const Product *product, Tile tile, int64_t row,
                                        int64_t rows, uint32_t *panel) {
  int64_t all_groups = ceil_div_i64(product->b_layout.lines, GROUP_COLUMNS), groups = PANEL_GROUPS;
  for (int64_t group = 0; group < all_groups; group += groups) {
    while (group + groups > all_groups ||
           groups * packed_steps(product) * GROUP_ROW_BYTES > PACKED_BYTES)
      groups /= 2;
    pack_b(SIMD, type, product, group, groups, panel);
    tile.start = product->start + row * tile.start_row_stride + group * tile.start_group_stride;
    tile.c = product->c + row * GROUP_ROW_BYTES + group * tile.c_group_stride;
    multiply_panel(&tile, rows, groups);
  }
}

TARGET ALWAYS_INLINE void multiply_as(unsigned type, Panel *multiply_panel, const Product *product,
                                      uint8_t *scratch) {
  uint32_t *a = (uint32_t *)scratch, *b = (uint32_t *)(scratch + PACKED_BYTES);
  // A cache line more keeps the rows of a tile out of one another's cache sets.
  int64_t pitch = packed_steps(product) + 16, m = product->a_layout.lines;
  int64_t most_rows = PACKED_BYTES / (pitch * sizeof *a);
  Tile tile = {.a = (const int32_t *)a,
               .b = (const int32_t *)b,
               .a_pitch = pitch,
               .steps = is_integer(type) ? ceil_div_i64(product->k, WORD_TERMS) : product->k,
               .start_row_stride = product->start_row_stride,
               .start_group_stride = product->start_group_stride,
               .c_group_stride = product->c_group_stride};
  for (int64_t row = 0; row < m; row += most_rows) {
    int64_t rows = min_i64(most_rows, m - row);
    pack_a(SIMD, type, product, row, rows, a, pitch);
    multiply_rows(type, multiply_panel, product, tile, row, rows, b);
  }
}
