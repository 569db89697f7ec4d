// load2d and the transposing load: whole fractals from L1 to L0A or L0B.
#include "moves.h"
#include "transpose.h"

enum { HALF_FRACTAL = FRACTAL_BYTES / 2 };

static bool moves_squares(const Op *op) { return op_has(op, TRAIT_SQUARES); }

// A square is two fractals, unless its elements have 16 bits.
static bool moves_pairs(const Op *op) { return moves_squares(op) && op->src_size != 2; }

static void load2d_footprint(const Op *op, Footprint *footprint) {
  int64_t fractals = moves_pairs(op) ? 2 : 1, bytes = fractals * FRACTAL_BYTES;
  footprint_add(
      footprint, OPERAND(load2d, src), ACCESS_READ,
      region_strided(op->load2d.src, bytes, op->load2d.repeat, op->load2d.src_stride * bytes));
  footprint_add(footprint, OPERAND(load2d, dst), ACCESS_WRITE,
                region_grid(op->load2d.dst, FRACTAL_BYTES, op->load2d.repeat,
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

ALWAYS_INLINE void load_fractals(NpuSimd simd, const Op *op, const Operands *data) {
  bool pairs = moves_pairs(op), transposes = moves_squares(op) || op->load2d.transpose;
  for (int64_t i = 0; i < op->load2d.repeat; i++) {
    uint8_t *dst = data->at[OPERAND(load2d, dst)] + i * op->load2d.dst_stride * FRACTAL_BYTES;
    const uint8_t *src =
        data->at[OPERAND(load2d, src)] + i * op->load2d.src_stride * (FRACTAL_BYTES << pairs);
    if (pairs)
      transpose_pair(simd, op->src_size, dst, dst + op->load2d.frac_stride * FRACTAL_BYTES, src);
    else if (transposes)
      transpose_square(simd, 2, dst, src);
    else
      copy_fractal(dst, src);
  }
}
PER_SIMD(load_fractals, (const Op *op, const Operands *data), (simd, op, data));

static void load2d_execute(const Op *op, const Operands *data) {
  load_fractals_paths[data->host->simd](op, data);
}

const Handler load2d_handler = {
    .footprint = load2d_footprint, .execute = load2d_execute, .propagate = move_tags};
