// Where the matrices of L0A, L0B and L0C keep their elements.
#pragma once

#include "../handler.h"

// What the unused part of a fractal gets. Every float type reads it as NaN.
enum { PADDING_BYTE = 0xFF };

// A matrix in L0A or L0B. A fractal holds one datablock from each of 16 *lines*, which are the rows
// of A or the columns of B. Positions along a line, its *depth*, count bytes.
typedef struct {
  int64_t lines, depth;              // in use
  int64_t datablocks;                // of a line, with its padding
  int64_t line_stride, depth_stride; // bytes from one fractal to the next
} Fractals;

static inline Fractals fractals_zz(int64_t lines, int64_t depth, int64_t datablocks) {
  return (Fractals){lines, depth, datablocks, datablocks * FRACTAL_BYTES, FRACTAL_BYTES};
}

static inline Fractals fractals_zn(int64_t lines, int64_t depth) {
  return (Fractals){lines, depth, ceil_div_i64(depth, DATABLOCK_BYTES), FRACTAL_BYTES,
                    ceil_div_i64(lines, FRACTAL_ROWS) * FRACTAL_BYTES};
}

// The offset of one datablock of a line.
static inline int64_t fractals_offset(const Fractals *matrix, uint64_t line, uint64_t datablock) {
  return line / FRACTAL_ROWS * matrix->line_stride + line % FRACTAL_ROWS * DATABLOCK_BYTES +
         datablock * matrix->depth_stride;
}

static inline Fractals mmad_a_layout(const Op *op) {
  int64_t depth = op_bytes(op, op->mmad.k);
  Fractals a = fractals_zz(op->mmad.m, depth, ceil_div_i64(depth, DATABLOCK_BYTES));
  if (op->mmad.k_align == 16 && op->src_type == TYPE_F32)
    a.line_stride = align_up_i64(a.datablocks, 2) * FRACTAL_BYTES;
  if (op->mmad.gemv) a.depth_stride = DATABLOCK_BYTES;
  return a;
}

static inline Fractals mmad_b_layout(const Op *op) {
  return fractals_zn(op->mmad.n, op_bytes(op, op->mmad.k));
}

// The fractals that one repeat of a 2D load moves: those of a square, or else one.
static inline int64_t load2d_fractals(const Op *op) {
  if (!op_has(op, TRAIT_SQUARES) || op->src_bits == 16) return 1;
  return op->src_bits == 4 ? 4 : 2;
}

// A matrix in L0C: groups of 16 columns, each a run of 64-byte rows.
enum { GROUP_COLUMNS = 16, SUM_BYTES = 4, GROUP_ROW_BYTES = GROUP_COLUMNS * SUM_BYTES };

typedef struct {
  int64_t rows, columns;
  int64_t group_rows; // from one column group to the next
} Sums;

// A few regions, as offsets from the start of a matrix.
typedef struct {
  unsigned count;
  Region regions[6];
} Parts;

void fractals_used(const Fractals *matrix, Parts *parts);
void fractals_padding(const Fractals *matrix, Parts *parts);
void sums_used(const Sums *matrix, Parts *parts);
void sums_padding(const Sums *matrix, Parts *parts);

void add_parts(Footprint *footprint, unsigned operand, unsigned mode, uint64_t base,
               const Parts *parts);
void fill_padding(uint8_t *base, const Parts *parts);
