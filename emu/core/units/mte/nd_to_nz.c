// copy_nd_to_nz: datablock g of row r goes to datablock g * dst_rows + r * dst_row_stride. Matrices
// and their rows go in order.
#include "moves.h"
#include "pieces.h"

enum { CACHE_LINE = 64, PREFETCH_BYTES = 4096, BAND = 4 };

// The operands, with every length and stride in bytes.
typedef struct Matrices {
  int64_t rows, row_bytes;
  int64_t src_stride, src_batch_stride;
  int64_t dst_stride, group_stride, dst_batch_stride;
} Matrices;

static Matrices matrices_of(const Op *op) {
  return (Matrices){.rows = op->nd_to_nz.rows,
                    .row_bytes = op_bytes(op, op->nd_to_nz.cols),
                    .src_stride = op_bytes(op, op->nd_to_nz.src_stride),
                    .src_batch_stride = op_bytes(op, op->nd_to_nz.src_batch_stride),
                    .dst_stride = op->nd_to_nz.dst_row_stride * DATABLOCK_BYTES,
                    .group_stride = op->nd_to_nz.dst_rows * DATABLOCK_BYTES,
                    .dst_batch_stride = op_bytes(op, op->nd_to_nz.dst_batch_stride)};
}

static void nd_to_nz_footprint(const Op *op, Footprint *footprint) {
  Matrices m = matrices_of(op);
  int64_t batch = op->nd_to_nz.batch, groups = ceil_div_i64(m.row_bytes, DATABLOCK_BYTES);
  footprint_add(
      footprint, OPERAND(nd_to_nz, src), ACCESS_READ,
      region_grid(op->nd_to_nz.src, m.row_bytes, m.rows, m.src_stride, batch, m.src_batch_stride));
  if (m.dst_stride == DATABLOCK_BYTES) {
    footprint_add(footprint, OPERAND(nd_to_nz, dst), ACCESS_WRITE,
                  region_grid(op->nd_to_nz.dst, m.rows * DATABLOCK_BYTES, groups, m.group_stride,
                              batch, m.dst_batch_stride));
    return;
  }
  for (int64_t matrix = 0; matrix < batch; matrix++)
    footprint_add(footprint, OPERAND(nd_to_nz, dst), ACCESS_WRITE,
                  region_grid(op->nd_to_nz.dst + matrix * m.dst_batch_stride, DATABLOCK_BYTES,
                              m.rows, m.dst_stride, groups, m.group_stride));
}

// A band of rows that lie back to back in L1, datablock by datablock. `soon` is where a later band
// starts.
ALWAYS_INLINE void scatter_band(Matrices m, uint8_t *dst, const uint8_t *src, const uint8_t *soon,
                                const int rows) {
  int64_t done = 0;
  for (; done + DATABLOCK_BYTES <= m.row_bytes; done += DATABLOCK_BYTES, dst += m.group_stride)
    UNROLLED for (int row = 0; row < rows; row++) {
      if (done % CACHE_LINE == 0) __builtin_prefetch(soon + row * m.src_stride + done, 0, 2);
      copy_datablocks(dst + row * DATABLOCK_BYTES, src + row * m.src_stride + done, 1);
    }
  if (done == m.row_bytes) return;
  memset(dst, 0, rows * DATABLOCK_BYTES);
  for (int row = 0; row < rows; row++)
    memcpy(dst + row * DATABLOCK_BYTES, src + row * m.src_stride + done, m.row_bytes - done);
}

// Bands fill whole cache lines. The rows of one band must not overwrite one another.
ALWAYS_INLINE void scatter_rows(Matrices m, uint8_t *dst, const uint8_t *src) {
  bool in_bands = m.dst_stride == DATABLOCK_BYTES && m.group_stride >= BAND * DATABLOCK_BYTES;
  // The rows of a tile lie too far apart for the host to see them coming.
  int64_t ahead = BAND + PREFETCH_BYTES / max_i64(m.row_bytes, CACHE_LINE), row = 0;
  for (; in_bands && row + BAND <= m.rows; row += BAND)
    scatter_band(m, dst + row * DATABLOCK_BYTES, src + row * m.src_stride,
                 src + min_i64(row + ahead, m.rows - BAND) * m.src_stride, BAND);
  for (; row < m.rows; row++)
    scatter_band(m, dst + row * m.dst_stride, src + row * m.src_stride, src + row * m.src_stride,
                 1);
}
PER_SIMD(scatter_rows, (const Matrices *m, uint8_t *dst, const uint8_t *src), (*m, dst, src));

static void nd_to_nz_execute(const Op *op, const Operands *data) {
  Matrices m = matrices_of(op);
  for (int64_t matrix = 0; matrix < op->nd_to_nz.batch && m.row_bytes; matrix++)
    data->host->kernels->scatter_rows(
        &m, data->at[OPERAND(nd_to_nz, dst)] + matrix * m.dst_batch_stride,
        data->at[OPERAND(nd_to_nz, src)] + matrix * m.src_batch_stride);
}

const Handler nd_to_nz_handler = {
    .footprint = nd_to_nz_footprint, .execute = nd_to_nz_execute, .propagate = move_tags};
