// Fixpipe: results leave L0C as rows (nd) or as column groups (nz), in that order.
#include "../cube/fractals.h"
#include "moves.h"
#include "pieces.h"
#include "quantise.h"

// A column group of an nz destination is 16 elements wide, but 8-bit groups merge in pairs.
static int64_t group_columns(const Op *op) { return GROUP_COLUMNS << (op->dst_size == 1); }

static void fixpipe_footprint(const Op *op, Footprint *footprint) {
  int64_t m = op->fixpipe.m, n = op->fixpipe.n, size = op->dst_size;
  unsigned operand = OPERAND(fixpipe, dst), atomic = op->fixpipe.atomic;
  Parts parts;
  sums_used(&(Sums){m, n, op->fixpipe.src_rows}, &parts);
  add_parts(footprint, OPERAND(fixpipe, src), ACCESS_READ, op->fixpipe.src, &parts);
  if (op->fixpipe.layout == LAYOUT_ND) {
    add_store(footprint, op, operand, atomic,
              region_strided(op->fixpipe.dst, n * size, m, op->fixpipe.dst_stride * size));
    return;
  }
  int64_t width = group_columns(op), pitch = op->fixpipe.dst_rows * width * size;
  add_store(footprint, op, operand, atomic,
            region_strided(op->fixpipe.dst, m * width * size, n / width, pitch));
  add_store(footprint, op, operand, atomic,
            region_run(op->fixpipe.dst + n / width * pitch, m * (n % width) * size));
}

// Rows go through the scratch area in batches, which the host's first cache can hold.
enum { BATCH_SUMS = 4096 };

typedef struct {
  const Op *op;
  HostThread *host;
  bool tags;
} Store;

ALWAYS_INLINE void gather_rows(uint8_t *restrict dst, const uint8_t *restrict src, int64_t rows,
                               int64_t groups, int64_t group_stride) {
  for (int64_t group = 0; group < groups; group++)
    for (int64_t row = 0; row < rows; row++)
      copy_datablocks(dst + (row * groups + group) * GROUP_ROW_BYTES,
                      src + group * group_stride + row * GROUP_ROW_BYTES,
                      GROUP_ROW_BYTES / DATABLOCK_BYTES);
}
PER_SIMD(gather_rows,
         (uint8_t * dst, const uint8_t *src, int64_t rows, int64_t groups, int64_t group_stride),
         (dst, src, rows, groups, group_stride));

static const uint8_t *convert(const Store *store, uint8_t *sums, int64_t count) {
  uint8_t *results = sums + BATCH_SUMS * SUM_BYTES;
  int64_t size = store->op->dst_size;
  if (!store->tags)
    return convert_sums(store->host->simd, store->op, (int32_t *)sums, results, count);
  for (int64_t i = 0; i < count; i++) {
    // Storing a whole word is quickest; the next element overwrites the excess.
    uint32_t tag = word_tag(((const uint32_t *)sums)[i]);
    memcpy(results + i * size, &tag, sizeof tag);
  }
  return results;
}

static void store_run(const Store *store, uint8_t *dst, const uint8_t *results, int64_t bytes) {
  unsigned atomic = store->op->fixpipe.atomic;
  if (atomic == ATOMIC_NONE)
    memcpy(dst, results, bytes);
  else if (store->tags)
    combine_tags(store->op, dst, results, bytes);
  else
    combine_values(store->host->simd, store->op, atomic, dst, results, bytes);
}

// All m rows of some columns; `stride` counts elements.
static void store_rows(const Store *store, uint8_t *dst, const uint8_t *src, int64_t columns,
                       int64_t stride) {
  const Op *op = store->op;
  uint8_t *sums = store->host->scratch;
  int64_t size = op->dst_size, width = align_up_i64(columns, GROUP_COLUMNS);
  for (int64_t top = 0, batch = BATCH_SUMS / width; top < op->fixpipe.m; top += batch) {
    int64_t rows = min_i64(batch, op->fixpipe.m - top);
    gather_rows_paths[store->host->simd](sums, src + top * GROUP_ROW_BYTES, rows,
                                         width / GROUP_COLUMNS,
                                         op->fixpipe.src_rows * GROUP_ROW_BYTES);
    const uint8_t *results = convert(store, sums, rows * width);
    if (columns == width && stride == width)
      store_run(store, dst + top * stride * size, results, rows * width * size);
    else
      for (int64_t row = 0; row < rows; row++)
        store_run(store, dst + (top + row) * stride * size, results + row * width * size,
                  columns * size);
  }
}

static void store_matrix(const Store *store, const Operands *plane) {
  const Op *op = store->op;
  uint8_t *dst = plane->at[OPERAND(fixpipe, dst)];
  const uint8_t *src = plane->at[OPERAND(fixpipe, src)];
  int64_t n = op->fixpipe.n;
  if (!op->fixpipe.m || !n) return;
  if (op->fixpipe.layout == LAYOUT_ND) {
    store_rows(store, dst, src, n, op->fixpipe.dst_stride);
    return;
  }
  for (int64_t column = 0; column < n; column += group_columns(op)) {
    int64_t width = min_i64(group_columns(op), n - column);
    store_rows(store, dst + column * op->fixpipe.dst_rows * op->dst_size,
               src + column * op->fixpipe.src_rows * SUM_BYTES, width, width);
  }
}

static void fixpipe_execute(const Op *op, const Operands *data) {
  store_matrix(&(Store){op, data->host, false}, data);
}

static void fixpipe_propagate(const Op *op, const Operands *tags, const Operands *data,
                              TagTable *table) {
  (void)table;
  store_matrix(&(Store){op, data->host, true}, tags);
}

const Handler fixpipe_handler = {
    .footprint = fixpipe_footprint, .execute = fixpipe_execute, .propagate = fixpipe_propagate};
