// load3d (img2col): a tile of an image's patch matrix goes from L1 to L0A or L0B.
// It is gathered as strips, each one datablock wide, which are then cut into fractals.
#include "../cube/fractals.h"
#include "moves.h"
#include "patches.h"
#include "transpose.h"

enum { STRIP_ROWS = 512 };

static bool loads_b(const Op *op) { return op_row(op)->destination == MEMORY_L0B; }

// Whether the tile's rows run along the lines of the fractals, instead of across them.
static bool transposes(const Op *op) { return loads_b(op) || op->load3d.transpose; }

static Fractals destination_of(const Op *op) {
  int64_t m = op->load3d.m, k = op->load3d.k, size = op->src_size;
  if (loads_b(op)) return fractals_zn(k, m * size);
  if (op->load3d.transpose)
    return fractals_zz(k, m * size, align_up_i64(m, FRACTAL_ROWS) * size / DATABLOCK_BYTES);
  return fractals_zz(m, op_bytes(op, k), ceil_div_i64(op_bytes(op, k), DATABLOCK_BYTES));
}

static bool is_empty(const Op *op) { return !op->load3d.m || !op->load3d.k; }

static void load3d_footprint(const Op *op, Footprint *footprint) {
  if (is_empty(op)) return;
  Fractals matrix = destination_of(op);
  Parts parts;
  add_image_reads(op, footprint);
  fractals_used(&matrix, &parts);
  add_parts(footprint, OPERAND(load3d, dst), ACCESS_WRITE, op->load3d.dst, &parts);
  fractals_padding(&matrix, &parts);
  add_parts(footprint, OPERAND(load3d, dst), ACCESS_WRITE | ACCESS_UNDEFINED, op->load3d.dst,
            &parts);
}

// Some rows of the patch matrix, and what they are made from.
typedef struct {
  Patches patches;
  const uint8_t *image;
  uint64_t padding;
  int64_t first_row, rows;
} Strip;

ALWAYS_INLINE void pad_rows(const Strip *strip, uint8_t *dst, int64_t rows, int64_t bytes) {
  uint64_t datablock[] = {strip->padding, strip->padding, strip->padding, strip->padding};
  for (int64_t row = 0; row < rows; row++)
    memcpy(dst + row * DATABLOCK_BYTES, datablock, bytes);
}

ALWAYS_INLINE void copy_pixel(uint8_t *dst, const uint8_t *src, int64_t bytes) {
  if (bytes == DATABLOCK_BYTES)
    copy_datablocks(dst, src, 1);
  else
    memcpy(dst, src, bytes);
}

// Writes `bytes` of one tap into each row of the strip, a row of outputs at a time.
ALWAYS_INLINE void gather_tap(const Strip *strip, int64_t tap, int64_t bytes, uint8_t *dst) {
  const Axis y = strip->patches.y, x = strip->patches.x;
  const uint8_t *plane = strip->image + tap / (y.taps * x.taps) * strip->patches.plane_bytes;
  int64_t line = strip->first_row / x.outputs * y.stride + tap / x.taps % y.taps * y.dilation;
  int64_t shift = tap % x.taps * x.dilation - x.before, output = strip->first_row % x.outputs;
  line -= y.before;
  for (int64_t left = strip->rows; left; line += y.stride, output = 0) {
    int64_t rows = min_i64(left, x.outputs - output);
    bool inside = line >= 0 && line < y.pixels;
    Pixels pixels = {output * x.stride + shift, inside ? rows : 0, x.stride};
    int64_t before = inside ? clip_to_image(&x, &pixels) : 0, after = before + pixels.count;
    pad_rows(strip, dst, before, bytes);
    for (int64_t i = 0; i < pixels.count; i++)
      copy_pixel(dst + (before + i) * DATABLOCK_BYTES,
                 plane + (line * x.pixels + pixels.first + i * x.stride) * DATABLOCK_BYTES, bytes);
    pad_rows(strip, dst + after * DATABLOCK_BYTES, rows - after, bytes);
    dst += rows * DATABLOCK_BYTES, left -= rows;
  }
}

static void gather_narrow_taps(const Strip *strip, int64_t from, int64_t to, uint8_t *dst) {
  int64_t bytes = strip->patches.rest_bytes;
  for (int64_t tap = from; tap < to; tap++, dst += bytes)
    if (bytes == 4)
      gather_tap(strip, tap, 4, dst);
    else if (bytes == 8)
      gather_tap(strip, tap, 8, dst);
    else
      gather_tap(strip, tap, 16, dst);
}

// With one tap, no padding and no stride, the image is the patch matrix in the nz layout.
static bool is_whole_axis(const Axis *axis) {
  return axis->taps == 1 && axis->stride == 1 && axis->outputs == axis->pixels;
}

// The strip that holds bytes `from` up to `to` of the patch matrix's rows.
ALWAYS_INLINE const uint8_t *gather(const Strip *strip, int64_t from, int64_t to,
                                    uint8_t *scratch) {
  const Patches *patches = &strip->patches;
  int64_t tap = tap_at(patches, from);
  if (is_whole_axis(&patches->y) && is_whole_axis(&patches->x))
    return strip->image + tap * patches->plane_bytes + strip->first_row * DATABLOCK_BYTES;
  if (tap < patches->whole_taps)
    gather_tap(strip, tap, DATABLOCK_BYTES, scratch);
  else
    gather_narrow_taps(strip, tap, tap_at(patches, to), scratch);
  return scratch;
}

// Whole fractals or squares are stored, so the padding of the destination gets stray bytes.
ALWAYS_INLINE void load_tile(NpuSimd simd, const Op *op, const Operands *plane,
                             uint64_t pad_value) {
  Fractals matrix = destination_of(op);
  Strip strip = {patches_of(op), plane->at[OPERAND(load3d, src)], repeated(pad_value, op->src_size),
                 0, 0};
  uint8_t *dst = plane->at[OPERAND(load3d, dst)];
  int64_t size = op->src_size, side = DATABLOCK_BYTES / size;
  int64_t start = op_bytes(op, op->load3d.k_start), end = start + op_bytes(op, op->load3d.k);
  for (int64_t top = 0; top < op->load3d.m; top += STRIP_ROWS) {
    strip.first_row = op->load3d.m_start + top;
    strip.rows = min_i64(STRIP_ROWS, op->load3d.m - top);
    for (int64_t from = start, datablock = 0; from < end; from += DATABLOCK_BYTES, datablock++) {
      const uint8_t *src =
          gather(&strip, from, min_i64(from + DATABLOCK_BYTES, end), plane->host->scratch);
      if (transposes(op))
        for (int64_t row = 0, along = top / side; row < strip.rows; row += side, along++)
          transpose_square(simd, size, dst + fractals_offset(&matrix, datablock * side, along),
                           src + row * DATABLOCK_BYTES);
      else
        for (int64_t row = 0; row < strip.rows; row += FRACTAL_ROWS)
          copy_fractal(dst + fractals_offset(&matrix, top + row, datablock),
                       src + row * DATABLOCK_BYTES);
    }
  }
}
PER_SIMD(load_tile, (const Op *op, const Operands *plane, uint64_t pad_value),
         (simd, op, plane, pad_value));

static void load3d_execute(const Op *op, const Operands *data) {
  if (is_empty(op)) return;
  Fractals matrix = destination_of(op);
  Parts padding;
  uint64_t pad_value = op->load3d.pad_value;
  if (op->src_type == TYPE_S4) pad_value = (pad_value & 0xF) * 0x11;
  data->host->kernels->load_tile(op, data, pad_value);
  fractals_padding(&matrix, &padding);
  fill_padding(data->at[OPERAND(load3d, dst)], &padding);
}

static void load3d_propagate(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  (void)table;
  data->host->kernels->load_tile(op, tags, 0);
}

const Handler load3d_handler = {
    .footprint = load3d_footprint, .execute = load3d_execute, .propagate = load3d_propagate};
