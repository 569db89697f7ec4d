// Fixpipe: results leave L0C as rows (nd) or as column groups (nz), in that order.
#include "../cube/fractals.h"
#include "moves.h"
#include "pieces.h"
#include "quantise.h"

// A column group of an nz destination is 16 elements wide, but 8-bit groups merge in pairs, and
// `split` halves them.
static int64_t group_columns(const Op *op) {
  if (op->fixpipe.split) return GROUP_COLUMNS / 2;
  return op->dst_size == 1 ? 2 * GROUP_COLUMNS : GROUP_COLUMNS;
}

static void fixpipe_footprint(const Op *op, Footprint *footprint) {
  int64_t m = op->fixpipe.m, n = op->fixpipe.n, size = op->dst_size, batch = fixpipe_batch(op);
  unsigned operand = OPERAND(fixpipe, dst), atomic = op->fixpipe.atomic;
  if (!m || !batch) return;
  Parts parts;
  sums_used(&(Sums){m, n, op->fixpipe.src_rows}, &parts);
  for (Region *part = parts.regions; part < parts.regions + parts.count; part++)
    part->outer = batch, part->outer_stride = op->fixpipe.src_batch_stride;
  add_parts(footprint, OPERAND(fixpipe, src), ACCESS_READ, op->fixpipe.src, &parts);
  if (GIVEN(op, fixpipe, scales))
    footprint_add(footprint, OPERAND(fixpipe, scales), ACCESS_READ,
                  region_run(op->fixpipe.scales, n * sizeof(uint64_t)));
  if (op->fixpipe.layout == LAYOUT_ND) {
    add_store(footprint, op, operand, atomic,
              region_grid(op->fixpipe.dst, n * size, m, op->fixpipe.dst_stride * size, batch,
                          op->fixpipe.dst_batch_stride * size));
    return;
  }
  int64_t width = group_columns(op), pitch = op->fixpipe.dst_rows * width * size;
  add_store(footprint, op, operand, atomic,
            region_strided(op->fixpipe.dst, m * width * size, n / width, pitch));
  add_store(footprint, op, operand, atomic,
            region_run(op->fixpipe.dst + n / width * pitch, m * (n % width) * size));
}

// Rows go through the scratch area in bands, which the host's first cache can hold.
enum { BAND_SUMS = 4096 };

typedef struct {
  int32_t sums[BAND_SUMS];
  uint8_t results[(BAND_SUMS + 1) * SUM_BYTES];
  Quantisers quantisers[BAND_SUMS / GROUP_COLUMNS];
  Tag column_tags[BAND_SUMS];
} Scratch;
_Static_assert(sizeof(Scratch) <= SCRATCH_BYTES, "the buffers must fit the scratch");

typedef struct {
  const Op *op;
  HostThread *host;
  bool tags;
  const uint8_t *scales; // or their tags; NULL if there are none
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

// Reads the words of the columns that are stored next, or their tags.
static void read_scales(const Store *store, int64_t first_column, int64_t columns) {
  Scratch *scratch = (Scratch *)store->host->scratch;
  const uint8_t *words = store->scales + first_column * sizeof(uint64_t);
  if (store->tags)
    for (int64_t j = 0; j < columns; j++)
      scratch->column_tags[j] = first_tag(words + j * sizeof(uint64_t), sizeof(uint64_t));
  else
    for (int64_t j = 0; j < columns; j += GROUP_COLUMNS)
      read_quantisers(&scratch->quantisers[j / GROUP_COLUMNS], words + j * sizeof(uint64_t),
                      columns - j);
}

static const uint8_t *convert(const Store *store, int64_t rows, int64_t width) {
  Scratch *scratch = (Scratch *)store->host->scratch;
  if (!store->tags) {
    Conversion conversion = {scratch->sums, rows, width / GROUP_COLUMNS,
                             store->scales ? scratch->quantisers : NULL};
    return convert_sums(store->host, store->op, &conversion, scratch->results);
  }
  for (int64_t i = 0; i < rows * width; i++) {
    // Storing a whole word is quickest; the next element overwrites the excess.
    uint32_t tag = word_tag(scratch->sums[i]);
    if (!tag && store->scales) tag = repeated(scratch->column_tags[i % width], 1);
    memcpy(scratch->results + i * store->op->dst_size, &tag, sizeof tag);
  }
  return scratch->results;
}

static void store_run(const Store *store, uint8_t *dst, const uint8_t *results, int64_t bytes) {
  unsigned atomic = store->op->fixpipe.atomic;
  if (atomic == ATOMIC_NONE)
    memcpy(dst, results, bytes);
  else if (store->tags)
    combine_tags(store->op, dst, results, bytes);
  else
    store->host->kernels->combine(store->op, (Atomic){atomic, store->op->fixpipe.saturate}, dst,
                                  results, bytes);
}

// All m rows of some columns of the matrix at `src`; `stride` counts elements.
static void store_rows(const Store *store, uint8_t *dst, const uint8_t *src, int64_t first_column,
                       int64_t columns, int64_t stride) {
  const Op *op = store->op;
  uint8_t *sums = (uint8_t *)((Scratch *)store->host->scratch)->sums;
  src += first_column / GROUP_COLUMNS * op->fixpipe.src_rows * GROUP_ROW_BYTES +
         first_column % GROUP_COLUMNS * SUM_BYTES;
  if (store->scales) read_scales(store, first_column, columns);
  int64_t size = op->dst_size, width = align_up_i64(columns, GROUP_COLUMNS);
  for (int64_t top = 0, band = BAND_SUMS / width; top < op->fixpipe.m; top += band) {
    int64_t rows = min_i64(band, op->fixpipe.m - top);
    store->host->kernels->gather_rows(sums, src + top * GROUP_ROW_BYTES, rows,
                                      width / GROUP_COLUMNS,
                                      op->fixpipe.src_rows * GROUP_ROW_BYTES);
    const uint8_t *results = convert(store, rows, width);
    if (columns == width && stride == width)
      store_run(store, dst + top * stride * size, results, rows * width * size);
    else
      for (int64_t row = 0; row < rows; row++)
        store_run(store, dst + (top + row) * stride * size, results + row * width * size,
                  columns * size);
  }
}

static void store_matrices(const Op *op, const Operands *plane, bool tags) {
  const uint8_t *scales = GIVEN(op, fixpipe, scales) ? plane->at[OPERAND(fixpipe, scales)] : NULL;
  Store store = {op, plane->host, tags, scales};
  uint8_t *dst = plane->at[OPERAND(fixpipe, dst)];
  const uint8_t *src = plane->at[OPERAND(fixpipe, src)];
  int64_t n = op->fixpipe.n, size = op->dst_size;
  if (!op->fixpipe.m || !n) return;
  if (op->fixpipe.layout == LAYOUT_ND) {
    for (int64_t matrix = 0; matrix < op->fixpipe.batch; matrix++)
      store_rows(&store, dst + matrix * op->fixpipe.dst_batch_stride * size,
                 src + matrix * op->fixpipe.src_batch_stride, 0, n, op->fixpipe.dst_stride);
    return;
  }
  for (int64_t column = 0; column < n; column += group_columns(op)) {
    int64_t width = min_i64(group_columns(op), n - column);
    store_rows(&store, dst + column * op->fixpipe.dst_rows * size, src, column, width, width);
  }
}

static void fixpipe_execute(const Op *op, const Operands *data) { store_matrices(op, data, false); }

static void fixpipe_propagate(const Op *op, const Operands *tags, const Operands *data,
                              TagTable *table) {
  (void)data, (void)table;
  store_matrices(op, tags, true);
}

const Handler fixpipe_handler = {
    .footprint = fixpipe_footprint, .execute = fixpipe_execute, .propagate = fixpipe_propagate};
