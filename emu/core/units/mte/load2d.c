// load2d and the transposing load: whole fractals from L1 or GM.
#include "../cube/fractals.h"
#include "moves.h"
#include "transpose.h"

enum { HALF_FRACTAL = FRACTAL_BYTES / 2 };

static void load2d_footprint(const Op *op, Footprint *footprint) {
  int64_t fractals = load2d_fractals(op), bytes = fractals * FRACTAL_BYTES;
  int64_t repeats = op->load2d.repeat, step = op->load2d.src_stride * bytes;
  // A source that steps backwards starts at its last repeat.
  uint64_t lowest = op->load2d.src + (uint64_t)min_i64((repeats - 1) * step, 0);
  footprint_add(footprint, OPERAND(load2d, src), ACCESS_READ,
                region_strided(lowest, bytes, repeats, max_i64(step, -step)));
  footprint_add(footprint, OPERAND(load2d, dst), ACCESS_WRITE,
                region_grid(op->load2d.dst, FRACTAL_BYTES, repeats,
                            op->load2d.dst_stride * FRACTAL_BYTES, fractals,
                            op->load2d.frac_stride * FRACTAL_BYTES));
}

// An 8-bit square is 32 x 32, with its fractals one above the other. A 32-bit square is 16 x 16,
// with its fractals side by side.
ALWAYS_INLINE void transpose_pair(NpuSimd simd, unsigned size, uint8_t *first, uint8_t *second,
                                  const uint8_t *src) {
  if (size == 1) {
    _Alignas(64) uint8_t square[2 * FRACTAL_BYTES];
    transpose_square(simd, size, square, src);
    memcpy(first, square, FRACTAL_BYTES);
    memcpy(second, square + FRACTAL_BYTES, FRACTAL_BYTES);
    return;
  }
  for (int side = 0; side < 2; side++, src += FRACTAL_BYTES) {
    transpose_square(simd, size, first + side * HALF_FRACTAL, src);
    transpose_square(simd, size, second + side * HALF_FRACTAL, src + HALF_FRACTAL);
  }
}

// An s4 square is 64 x 64. Each pair of its rows becomes one row of bytes for the even columns and
// one for the odd columns, which makes two 8-bit squares. A byte's tag is the first of its two.
ALWAYS_INLINE void transpose_nibbles(NpuSimd simd, bool tags, uint8_t *dst, int64_t fractal_stride,
                                     const uint8_t *src) {
  enum { SIDE = 32 };
  _Alignas(64) uint8_t paired[2][SIDE][SIDE], turned[2][SIDE][SIDE];
  for (int row = 0; row < SIDE; row++)
    for (int i = 0; i < SIDE; i++) {
      uint8_t upper = src[2 * row * SIDE + i], lower = src[(2 * row + 1) * SIDE + i];
      uint8_t tag = upper ? upper : lower;
      paired[0][row][i] = tags ? tag : (upper & 0x0F) | lower << 4;
      paired[1][row][i] = tags ? tag : upper >> 4 | (lower & 0xF0);
    }
  for (int odd = 0; odd < 2; odd++)
    transpose_square(simd, 1, (uint8_t *)turned[odd], paired[odd]);
  for (int line = 0; line < 2 * SIDE; line++)
    copy_datablocks(dst + line / FRACTAL_ROWS * fractal_stride + line % FRACTAL_ROWS * SIDE,
                    turned[line % 2][line / 2], 1);
}

ALWAYS_INLINE void load_fractals(NpuSimd simd, const Op *op, const Operands *plane, bool tags) {
  int64_t fractals = load2d_fractals(op), fractal_stride = op->load2d.frac_stride * FRACTAL_BYTES;
  bool transposes = op_has(op, TRAIT_SQUARES) || op->load2d.transpose;
  for (int64_t i = 0; i < op->load2d.repeat; i++) {
    uint8_t *dst = plane->at[OPERAND(load2d, dst)] + i * op->load2d.dst_stride * FRACTAL_BYTES;
    const uint8_t *src =
        plane->at[OPERAND(load2d, src)] + i * op->load2d.src_stride * fractals * FRACTAL_BYTES;
    if (fractals == 4)
      transpose_nibbles(simd, tags, dst, fractal_stride, src);
    else if (fractals == 2)
      transpose_pair(simd, op->src_size, dst, dst + fractal_stride, src);
    else if (transposes)
      transpose_square(simd, 2, dst, src);
    else
      copy_fractal(dst, src);
  }
}
PER_SIMD(load_fractals, (const Op *op, const Operands *plane, bool tags), (simd, op, plane, tags));

static void load2d_execute(const Op *op, const Operands *data) {
  data->host->kernels->load_fractals(op, data, false);
}

static void load2d_propagate(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  (void)table;
  data->host->kernels->load_fractals(op, tags, true);
}

const Handler load2d_handler = {
    .footprint = load2d_footprint, .execute = load2d_execute, .propagate = load2d_propagate};
