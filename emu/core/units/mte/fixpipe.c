// Fixpipe: results leave L0C as rows (nd) or as column groups (nz), in that order.
#include "../cube/fractals.h"
#include "moves.h"
#include "quantise.h"

// A column group of an nz destination is 16 elements wide, but 8-bit groups merge in pairs.
static int64_t group_columns(const Op *op) { return GROUP_COLUMNS << (op->dst_size == 1); }

static void fixpipe_footprint(const Op *op, Footprint *footprint) {
  int64_t m = op->fixpipe.m, n = op->fixpipe.n, size = op->dst_size;
  unsigned slot = SLOT(fixpipe, dst), atomic = op->fixpipe.atomic;
  Parts parts;
  sums_used(&(Sums){m, n, op->fixpipe.src_rows}, &parts);
  add_parts(footprint, SLOT(fixpipe, src), ACCESS_READ, op->fixpipe.src, &parts);
  if (op->fixpipe.layout == LAYOUT_ND) {
    add_store(footprint, op, slot, atomic,
              region_strided(op->fixpipe.dst, n * size, m, op->fixpipe.dst_stride * size));
    return;
  }
  int64_t width = group_columns(op), pitch = op->fixpipe.dst_rows * width * size;
  add_store(footprint, op, slot, atomic,
            region_strided(op->fixpipe.dst, m * width * size, n / width, pitch));
  add_store(footprint, op, slot, atomic,
            region_run(op->fixpipe.dst + n / width * pitch, m * (n % width) * size));
}

static void convert_tags(const Op *op, Tag *dst, const Tag *src, int64_t step, int64_t pieces) {
  for (int64_t piece = 0; piece < pieces; piece++)
    for (int i = 0; i < GROUP_COLUMNS; i++, dst += op->dst_size)
      fill_repeated(dst, repeated(first_tag(src + piece * step + i * SUM_BYTES, SUM_BYTES), 1),
                    op->dst_size);
}

typedef struct {
  const Op *op;
  Workbench *bench;
  bool tags;
} Store;

static void convert(const Store *store, uint8_t *dst, const uint8_t *src, int64_t step,
                    int64_t pieces) {
  if (store->tags)
    convert_tags(store->op, dst, src, step, pieces);
  else
    convert_sums(store->bench->simd, store->op, dst, src, step, pieces);
}

// Stores `count` neighbouring elements, made from pieces of 16 sums that lie `step` bytes apart.
// Atomics, and a last piece that is not whole, go by way of the scratch area.
static void store_run(const Store *store, uint8_t *dst, const uint8_t *src, int64_t step,
                      int64_t count) {
  enum { STAGED = 4096 };
  const Op *op = store->op;
  uint8_t *staged = store->bench->scratch;
  int64_t atomic = op->fixpipe.atomic, done = atomic ? 0 : count - count % GROUP_COLUMNS;
  if (done) convert(store, dst, src, step, done / GROUP_COLUMNS);
  for (; done < count; done += STAGED) {
    int64_t now = min_i64(STAGED, count - done), bytes = now * op->dst_size;
    uint8_t *to = dst + done * op->dst_size;
    convert(store, staged, src + done / GROUP_COLUMNS * step, step,
            ceil_div_i64(now, GROUP_COLUMNS));
    if (!atomic)
      memcpy(to, staged, bytes);
    else if (store->tags)
      combine_tags(op, to, staged, bytes);
    else
      combine_values(store->bench->simd, op, atomic, to, staged, bytes);
  }
}

static void store_rows(const Store *store, uint8_t *dst, const uint8_t *src, int64_t columns,
                       int64_t dst_stride) {
  const Op *op = store->op;
  for (int64_t row = 0; row < op->fixpipe.m; row++)
    store_run(store, dst + row * dst_stride * op->dst_size, src + row * GROUP_ROW_BYTES,
              op->fixpipe.src_rows * GROUP_ROW_BYTES, columns);
}

static void store_matrix(const Store *store, const Operands *plane) {
  const Op *op = store->op;
  uint8_t *dst = plane->at[SLOT(fixpipe, dst)];
  const uint8_t *src = plane->at[SLOT(fixpipe, src)];
  int64_t m = op->fixpipe.m, n = op->fixpipe.n, width = group_columns(op);
  if (!m || !n) return;
  if (op->fixpipe.layout == LAYOUT_ND)
    return store_rows(store, dst, src, n, op->fixpipe.dst_stride);
  for (int64_t column = 0; column < n; column += width) {
    uint8_t *to = dst + column * op->fixpipe.dst_rows * op->dst_size;
    const uint8_t *from = src + column * op->fixpipe.src_rows * SUM_BYTES;
    if (min_i64(width, n - column) == GROUP_COLUMNS)
      store_run(store, to, from, GROUP_ROW_BYTES, m * GROUP_COLUMNS);
    else
      store_rows(store, to, from, width, width);
  }
}

static void fixpipe_execute(const Op *op, const Operands *data) {
  store_matrix(&(Store){op, data->bench, false}, data);
}

static void fixpipe_propagate(const Op *op, const Operands *tags, const Operands *data,
                              TagTable *table) {
  (void)table;
  store_matrix(&(Store){op, data->bench, true}, tags);
}

const Handler fixpipe_handler = {
    .footprint = fixpipe_footprint, .execute = fixpipe_execute, .propagate = fixpipe_propagate};
