// load3d's patch matrix. It has a row for each output position, and a column for each channel of
// each filter tap: the taps of one channel group in row-major order, then those of the next.
//
// The image is a plane of 32-byte pixels for each channel group. If the last group is not full,
// only the start of its pixels is used, and its taps are packed tightly into the columns.
#pragma once

#include "../handler.h"

// Output `o` and tap `t` meet at pixel o * stride + t * dilation - before.
typedef struct {
  int64_t pixels, outputs, taps;
  int64_t stride, dilation, before;
} Axis;

typedef struct {
  Axis y, x;
  int64_t plane_bytes;
  int64_t whole_taps; // over all the full channel groups; each is one datablock of columns
  int64_t rest_bytes; // of a tap of the last group, if that is not full
} Patches;

static inline Axis axis_of(int64_t pixels, int64_t taps, int64_t stride, int64_t dilation,
                           int64_t before, int64_t after) {
  stride = max_i64(stride, 1);
  int64_t outputs = (before + pixels + after - dilation * (taps - 1) - 1) / stride + 1;
  return (Axis){pixels, outputs, taps, stride, dilation, before};
}

static inline Patches patches_of(const Op *op) {
  const __typeof__(op->load3d) *load = &op->load3d;
  int64_t pixel_bytes = op_bytes(op, load->c);
  return (Patches){
      axis_of(load->h, load->kh, load->stride_h, load->dilation_h, load->pad_top, load->pad_bottom),
      axis_of(load->w, load->kw, load->stride_w, load->dilation_w, load->pad_left, load->pad_right),
      load->h * load->w * DATABLOCK_BYTES, pixel_bytes / DATABLOCK_BYTES * load->kh * load->kw,
      pixel_bytes % DATABLOCK_BYTES};
}

// The tap, counted over all groups, that holds a given byte of a row of the patch matrix.
static inline int64_t tap_at(const Patches *patches, int64_t byte) {
  int64_t beyond = byte - patches->whole_taps * DATABLOCK_BYTES;
  return beyond <= 0 ? byte / DATABLOCK_BYTES : patches->whole_taps + beyond / patches->rest_bytes;
}

// `count` pixels along an axis, `step` apart.
typedef struct {
  int64_t first, count, step;
} Pixels;

// Leaves out those that lie in the padding, and returns how many it took from the front.
static inline int64_t clip_to_image(const Axis *axis, Pixels *pixels) {
  int64_t skipped = 0;
  if (pixels->first < 0) {
    skipped = min_i64(ceil_div_i64(-pixels->first, pixels->step), pixels->count);
    pixels->first += skipped * pixels->step, pixels->count -= skipped;
  }
  if (pixels->first + (pixels->count - 1) * pixels->step >= axis->pixels)
    pixels->count = ceil_div_i64(max_i64(axis->pixels - pixels->first, 0), pixels->step);
  return skipped;
}

// Adds exactly the bytes of the image that the tile uses.
void add_image_reads(const Op *op, Footprint *footprint);
