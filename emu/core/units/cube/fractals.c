#include "fractals.h"

ALWAYS_INLINE void keep(Parts *parts, Region region) {
  if (region.length && region.inner && region.outer) parts->regions[parts->count++] = region;
}

// Bytes `from` up to `to` of one datablock, in every line that is in use.
static void keep_part_of_datablock(Parts *parts, const Fractals *matrix, int64_t datablock,
                                   int64_t from, int64_t to) {
  int64_t whole = matrix->lines / FRACTAL_ROWS, rest = matrix->lines % FRACTAL_ROWS;
  int64_t start = datablock * matrix->depth_stride + from;
  keep(parts,
       region_grid(start, to - from, FRACTAL_ROWS, DATABLOCK_BYTES, whole, matrix->line_stride));
  keep(parts,
       region_strided(start + whole * matrix->line_stride, to - from, rest, DATABLOCK_BYTES));
}

void fractals_used(const Fractals *matrix, Parts *parts) {
  int64_t whole = matrix->lines / FRACTAL_ROWS, rest = matrix->lines % FRACTAL_ROWS;
  int64_t datablocks = matrix->depth / DATABLOCK_BYTES, bytes = matrix->depth % DATABLOCK_BYTES;
  parts->count = 0;
  keep(parts,
       region_grid(0, FRACTAL_BYTES, datablocks, matrix->depth_stride, whole, matrix->line_stride));
  keep(parts, region_strided(whole * matrix->line_stride, rest * DATABLOCK_BYTES, datablocks,
                             matrix->depth_stride));
  if (bytes) keep_part_of_datablock(parts, matrix, datablocks, 0, bytes);
}

void fractals_padding(const Fractals *matrix, Parts *parts) {
  int64_t spare_lines = -matrix->lines & (FRACTAL_ROWS - 1);
  parts->count = 0;
  keep(parts,
       region_strided(fractals_offset(matrix, matrix->lines, 0), spare_lines * DATABLOCK_BYTES,
                      matrix->datablocks, matrix->depth_stride));
  // At most two: a transposed 32-bit tile may end in a datablock that it does not use at all.
  for (int64_t datablock = matrix->depth / DATABLOCK_BYTES; datablock < matrix->datablocks;
       datablock++)
    keep_part_of_datablock(parts, matrix, datablock,
                           max_i64(matrix->depth - datablock * DATABLOCK_BYTES, 0),
                           DATABLOCK_BYTES);
}

void sums_used(const Sums *matrix, Parts *parts) {
  int64_t whole = matrix->columns / GROUP_COLUMNS, rest = matrix->columns % GROUP_COLUMNS;
  int64_t pitch = matrix->group_rows * GROUP_ROW_BYTES;
  parts->count = 0;
  keep(parts, region_strided(0, matrix->rows * GROUP_ROW_BYTES, whole, pitch));
  keep(parts, region_strided(whole * pitch, rest * SUM_BYTES, matrix->rows, GROUP_ROW_BYTES));
}

void sums_padding(const Sums *matrix, Parts *parts) {
  int64_t whole = matrix->columns / GROUP_COLUMNS, rest = matrix->columns % GROUP_COLUMNS;
  int64_t pitch = matrix->group_rows * GROUP_ROW_BYTES, used = matrix->rows * GROUP_ROW_BYTES;
  parts->count = 0;
  keep(parts, region_strided(used, pitch - used, whole + (rest != 0), pitch));
  if (rest)
    keep(parts, region_strided(whole * pitch + rest * SUM_BYTES, GROUP_ROW_BYTES - rest * SUM_BYTES,
                               matrix->rows, GROUP_ROW_BYTES));
}

void add_parts(Footprint *footprint, unsigned operand, unsigned mode, uint64_t base,
               const Parts *parts) {
  for (const Region *part = parts->regions; part < parts->regions + parts->count; part++)
    footprint_add(footprint, operand, mode,
                  region_grid(base + part->base, part->length, part->inner, part->inner_stride,
                              part->outer, part->outer_stride));
}

void fill_padding(uint8_t *base, const Parts *parts) {
  Span run;
  for (unsigned i = 0; i < parts->count; i++)
    for (Runs runs = runs_of(&parts->regions[i]); runs_next(&runs, &run);)
      memset(base + run.low, PADDING_BYTE, run.high - run.low);
}
