// copy_nd_to_nz: datablock g of row r goes to datablock g * dst_rows + r. Rows go in order.
#include "moves.h"
#include "pieces.h"

enum { CACHE_LINE = 64, PREFETCH_BYTES = 4096, BAND = 4 };

static void nd_to_nz_footprint(const Op *op, Footprint *footprint) {
  int64_t rows = op->nd_to_nz.rows, bytes = op->nd_to_nz.cols * op->src_size;
  footprint_add(
      footprint, OPERAND(nd_to_nz, src), ACCESS_READ,
      region_strided(op->nd_to_nz.src, bytes, rows, op->nd_to_nz.src_stride * op->src_size));
  footprint_add(footprint, OPERAND(nd_to_nz, dst), ACCESS_WRITE,
                region_strided(op->nd_to_nz.dst, rows * DATABLOCK_BYTES,
                               ceil_div_i64(bytes, DATABLOCK_BYTES),
                               op->nd_to_nz.dst_rows * DATABLOCK_BYTES));
}

// A band of rows, datablock by datablock. `soon` is where a later band starts.
ALWAYS_INLINE void scatter_band(const Op *op, uint8_t *dst, const uint8_t *src, const uint8_t *soon,
                                const int rows) {
  int64_t bytes = op->nd_to_nz.cols * op->src_size, stride = op->nd_to_nz.src_stride * op->src_size;
  int64_t pitch = op->nd_to_nz.dst_rows * DATABLOCK_BYTES, done = 0;
  for (; done + DATABLOCK_BYTES <= bytes; done += DATABLOCK_BYTES, dst += pitch)
    UNROLLED for (int row = 0; row < rows; row++) {
      if (done % CACHE_LINE == 0) __builtin_prefetch(soon + row * stride + done, 0, 2);
      copy_datablocks(dst + row * DATABLOCK_BYTES, src + row * stride + done, 1);
    }
  if (done == bytes) return;
  memset(dst, 0, rows * DATABLOCK_BYTES);
  for (int row = 0; row < rows; row++)
    memcpy(dst + row * DATABLOCK_BYTES, src + row * stride + done, bytes - done);
}

// Bands fill whole cache lines. The rows of one band must not overwrite one another.
ALWAYS_INLINE void scatter_rows(const Op *op, uint8_t *dst, const uint8_t *src) {
  int64_t rows = op->nd_to_nz.rows, bytes = op->nd_to_nz.cols * op->src_size, row = 0;
  int64_t stride = op->nd_to_nz.src_stride * op->src_size;
  if (!bytes) return;
  // The rows of a tile lie too far apart for the host to see them coming.
  int64_t ahead = BAND + PREFETCH_BYTES / max_i64(bytes, CACHE_LINE);
  for (; row + BAND <= rows && op->nd_to_nz.dst_rows >= BAND; row += BAND)
    scatter_band(op, dst + row * DATABLOCK_BYTES, src + row * stride,
                 src + min_i64(row + ahead, rows - BAND) * stride, BAND);
  for (; row < rows; row++)
    scatter_band(op, dst + row * DATABLOCK_BYTES, src + row * stride, src + row * stride, 1);
}
PER_SIMD(scatter_rows, (const Op *op, uint8_t *dst, const uint8_t *src), (op, dst, src));

static void nd_to_nz_execute(const Op *op, const Operands *data) {
  scatter_rows_paths[data->host->simd](op, data->at[OPERAND(nd_to_nz, dst)],
                                       data->at[OPERAND(nd_to_nz, src)]);
}

const Handler nd_to_nz_handler = {
    .footprint = nd_to_nz_footprint, .execute = nd_to_nz_execute, .propagate = move_tags};
