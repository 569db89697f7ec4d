// Which pixels load3d reads. The tile is cut into boxes of outputs and boxes of taps. Within
// a pair of boxes the two axes are independent, and each is a few evenly spaced series of pixels.
#include "patches.h"

typedef struct {
  int64_t first, count;
} Range;

// Part of a row-major grid.
typedef struct {
  Range rows, columns;
} Box;

// Cuts cells `from` up to `to` into the end of a row, whole rows, and the start of a row.
static int cut_into_boxes(int64_t from, int64_t to, int64_t width, Box boxes[3]) {
  int count = 0;
  while (from < to) {
    int64_t row = from / width, column = from % width;
    int64_t columns = min_i64(width - column, to - from);
    int64_t rows = columns == width ? (to - from) / width : 1;
    boxes[count++] = (Box){{row, rows}, {column, columns}};
    from += rows * columns;
  }
  return count;
}

// The pixels where some outputs meet some taps: `copies` of a series, `shift` apart.
typedef struct {
  Pixels series;
  int64_t copies, shift;
} Reach;

// Copies that continue one another's series are joined, as in any dense convolution.
static bool join_copies(Reach *reach) {
  Pixels *series = &reach->series;
  if (reach->copies == 1) return true;
  if (reach->shift > series->count * series->step || reach->shift % series->step) return false;
  series->count += (reach->copies - 1) * (reach->shift / series->step);
  reach->copies = 1;
  return true;
}

static Reach reach_of(const Axis *axis, Range outputs, Range taps) {
  int64_t first = outputs.first * axis->stride + taps.first * axis->dilation - axis->before;
  Reach by_tap = {{first, outputs.count, axis->stride}, taps.count, axis->dilation};
  Reach by_output = {{first, taps.count, axis->dilation}, outputs.count, axis->stride};
  if (join_copies(&by_tap)) return by_tap;
  return join_copies(&by_output) || outputs.count < taps.count ? by_output : by_tap;
}

static Pixels series_in_image(const Axis *axis, const Reach *reach, int64_t copy) {
  Pixels pixels = reach->series;
  pixels.first += copy * reach->shift;
  clip_to_image(axis, &pixels);
  return pixels;
}

typedef struct {
  Patches patches;
  uint64_t image;
  Footprint *footprint;
  Box outputs[3];
  int output_boxes;
} Reader;

static void add_pixels(const Reader *reader, Range groups, int64_t bytes, Pixels ys, Pixels xs) {
  int64_t plane = reader->patches.plane_bytes, row = reader->patches.x.pixels * DATABLOCK_BYTES;
  uint64_t base =
      reader->image + groups.first * plane + ys.first * row + xs.first * DATABLOCK_BYTES;
  if (xs.step == 1 && bytes == DATABLOCK_BYTES) {
    footprint_add(
        reader->footprint, OPERAND(load3d, src), ACCESS_READ,
        region_grid(base, xs.count * bytes, ys.count, ys.step * row, groups.count, plane));
    return;
  }
  for (int64_t group = 0; group < groups.count; group++)
    footprint_add(reader->footprint, OPERAND(load3d, src), ACCESS_READ,
                  region_grid(base + group * plane, bytes, xs.count, xs.step * DATABLOCK_BYTES,
                              ys.count, ys.step * row));
}

static void add_taps(const Reader *reader, Range groups, int64_t bytes, Box taps) {
  const Axis *y = &reader->patches.y, *x = &reader->patches.x;
  for (int box = 0; box < reader->output_boxes; box++) {
    Reach down = reach_of(y, reader->outputs[box].rows, taps.rows);
    Reach across = reach_of(x, reader->outputs[box].columns, taps.columns);
    for (int64_t i = 0; i < down.copies; i++)
      for (int64_t j = 0; j < across.copies; j++)
        add_pixels(reader, groups, bytes, series_in_image(y, &down, i),
                   series_in_image(x, &across, j));
  }
}

// Taps `from` up to `to`, counted over all groups, of which `bytes` are read from each pixel.
static void add_tap_range(const Reader *reader, int64_t from, int64_t to, int64_t bytes) {
  int64_t width = reader->patches.x.taps;
  Box groups[3], taps[3];
  int group_boxes = cut_into_boxes(from, to, reader->patches.y.taps * width, groups);
  for (int i = 0; i < group_boxes; i++) {
    Range within = groups[i].columns;
    int tap_boxes = cut_into_boxes(within.first, within.first + within.count, width, taps);
    for (int j = 0; j < tap_boxes; j++)
      add_taps(reader, groups[i].rows, bytes, taps[j]);
  }
}

void add_image_reads(const Op *op, Footprint *footprint) {
  Reader reader = {.patches = patches_of(op), .image = op->load3d.src, .footprint = footprint};
  const Patches *patches = &reader.patches;
  reader.output_boxes = cut_into_boxes(op->load3d.m_start, op->load3d.m_start + op->load3d.m,
                                       patches->x.outputs, reader.outputs);
  int64_t from = tap_at(patches, op_bytes(op, op->load3d.k_start));
  int64_t to = tap_at(patches, op_bytes(op, op->load3d.k_start + op->load3d.k));
  add_tap_range(&reader, from, min_i64(to, patches->whole_taps), DATABLOCK_BYTES);
  add_tap_range(&reader, max_i64(from, patches->whole_taps), to, patches->rest_bytes);
}
