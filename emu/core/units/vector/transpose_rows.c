// vtranspose_rows: 16 datablocks, evenly spaced or from a list, are transposed into 16 others.
#include "../handler.h"
#include "../mte/transpose.h"

enum { ROWS_MOVED = 16, HALF_BYTES = DATABLOCK_BYTES / 2 };

// The rows of dst or of src.
typedef struct {
  unsigned operand, list; // the operands that give the address and the offsets
  bool listed;
  uint64_t stride, repeat_stride; // in bytes
  uint64_t skipped, width;        // the bytes in use of each datablock
} Side;

static Side side_of(const Op *op, bool is_dst) {
  unsigned list = is_dst ? OPERAND(vector, extra) : OPERAND(vector, src1);
  return (Side){.operand = is_dst ? OPERAND(vector, dst) : OPERAND(vector, src0),
                .list = list,
                .listed = op->given >> list & 1,
                .stride = (is_dst ? op->vector.dst_bs : op->vector.src0_bs) * DATABLOCK_BYTES,
                .repeat_stride =
                    (is_dst ? op->vector.dst_rs : op->vector.src0_rs) * DATABLOCK_BYTES,
                .skipped = (is_dst ? op->vector.dst_half : op->vector.src_half) * HALF_BYTES,
                .width = op->src_size == 1 ? HALF_BYTES : DATABLOCK_BYTES};
}

// Where the rows of the first repeat start, from the side's address. Only a list needs `data`.
static void find_rows(const Side *side, const Operands *data, uint64_t offsets[ROWS_MOVED]) {
  for (int row = 0; row < ROWS_MOVED; row++)
    offsets[row] = side->skipped + (side->listed ? ((const uint64_t *)data->at[side->list])[row]
                                                 : row * side->stride);
}

// One row in each of the first `repeats` repeats.
static Region row_region(const Op *op, const Side *side, uint64_t offset, int64_t repeats) {
  return region_strided(op->operands[side->operand] + offset, side->width, repeats,
                        side->repeat_stride);
}

static void rows_footprint(const Op *op, Footprint *footprint) {
  for (int is_dst = 0; is_dst < 2 && op->vector.repeat; is_dst++) {
    Side side = side_of(op, is_dst);
    if (side.listed)
      footprint_add(footprint, side.list, ACCESS_READ | ACCESS_OFFSETS,
                    region_run(op->operands[side.list], ROWS_MOVED * sizeof(uint64_t)));
    else
      footprint_add(footprint, side.operand, is_dst ? ACCESS_WRITE : ACCESS_READ,
                    region_grid(op->operands[side.operand] + side.skipped, side.width, ROWS_MOVED,
                                side.stride, op->vector.repeat, side.repeat_stride));
  }
}

static bool add_listed_rows(const Op *op, const Operands *data, Footprint *footprint,
                            BadOffset *bad) {
  for (int is_dst = 0; is_dst < 2; is_dst++) {
    Side side = side_of(op, is_dst);
    uint64_t offsets[ROWS_MOVED];
    find_rows(&side, data, offsets);
    for (int row = 0; side.listed && row < ROWS_MOVED; row++) {
      uint64_t listed = offsets[row] - side.skipped;
      if (listed > UINT32_MAX || listed % DATABLOCK_BYTES) {
        *bad = (BadOffset){listed > UINT32_MAX ? NPU_OUT_OF_BOUNDS : NPU_MISALIGNED, side.operand,
                           op->operands[side.operand] + listed};
        return false;
      }
      footprint_add(footprint, side.operand, is_dst ? ACCESS_WRITE : ACCESS_READ,
                    row_region(op, &side, offsets[row], op->vector.repeat));
    }
  }
  return true;
}

static uint64_t longest_output(const Op *op) { return side_of(op, true).listed ? UINT32_MAX : 0; }

// In a repeat the two sides must coincide or lie apart, and none may read what an earlier one
// wrote.
static bool rows_overlap(const Op *op, const Operands *data, Overlap *overlap) {
  Side dst = side_of(op, true), src = side_of(op, false);
  uint64_t to[ROWS_MOVED], from[ROWS_MOVED];
  find_rows(&dst, data, to), find_rows(&src, data, from);
  overlap->source_operand = src.operand;
  for (int64_t r = 0; r < op->vector.repeat; r++) {
    uint64_t writes = op->vector.dst + r * dst.repeat_stride;
    uint64_t reads = op->vector.src0 + r * src.repeat_stride;
    bool coincide = true;
    for (int row = 0; row < ROWS_MOVED; row++)
      coincide &= writes + to[row] == reads + from[row];
    for (int i = 0; i < ROWS_MOVED; i++) {
      Region earlier = row_region(op, &dst, to[i], r);
      for (int j = 0; j < ROWS_MOVED; j++) {
        Span read = {reads + from[j], reads + from[j] + src.width};
        overlap->reason = NPU_WITHIN_REPEAT, overlap->shared = read;
        if (!coincide && writes + to[i] == read.low) return true;
        overlap->reason = NPU_ACROSS_REPEATS;
        if (r && region_meets_span(&earlier, read, &overlap->shared)) return true;
      }
    }
  }
  return false;
}

DEFINE_RIFFLES(riffle_16x16_bytes, uint8_t, 4, 16)

// `size` is a constant, so that each row is one move.
ALWAYS_INLINE void transpose_as(NpuSimd simd, const Op *op, const Operands *plane,
                                const Operands *data, const int size) {
  const int width = size == 1 ? HALF_BYTES : DATABLOCK_BYTES;
  Side dst = side_of(op, true), src = side_of(op, false);
  uint64_t to[ROWS_MOVED], from[ROWS_MOVED];
  find_rows(&dst, data, to), find_rows(&src, data, from);
  _Alignas(64) uint8_t rows[FRACTAL_BYTES], columns[FRACTAL_BYTES];
  for (int64_t r = 0; r < op->vector.repeat; r++) {
    for (int j = 0; j < ROWS_MOVED; j++)
      memcpy(rows + j * width, plane->at[src.operand] + r * src.repeat_stride + from[j], width);
    if (size == 1) riffle_16x16_bytes(columns, rows);
    if (size == 2) transpose_square(simd, size, columns, rows);
    if (size == 4) transpose_16x8_words(simd, (uint32_t *)columns, ROWS_MOVED, rows);
    for (int i = 0; i < ROWS_MOVED; i++)
      memcpy(plane->at[dst.operand] + r * dst.repeat_stride + to[i], columns + i * width, width);
  }
}

// Moves the rows of `plane`, which holds data or tags.
ALWAYS_INLINE void transpose_rows(NpuSimd simd, const Op *op, const Operands *plane,
                                  const Operands *data) {
  if (op->src_size == 1) transpose_as(simd, op, plane, data, 1);
  if (op->src_size == 2) transpose_as(simd, op, plane, data, 2);
  if (op->src_size == 4) transpose_as(simd, op, plane, data, 4);
}
PER_SIMD(transpose_rows, (const Op *op, const Operands *plane, const Operands *data),
         (simd, op, plane, data));

static void execute(const Op *op, const Operands *data) {
  data->host->kernels->transpose_rows(op, data, data);
}

static void propagate(const Op *op, const Operands *tags, const Operands *data, TagTable *table) {
  (void)table;
  data->host->kernels->transpose_rows(op, tags, data);
}

const Handler transpose_rows_handler = {.footprint = rows_footprint,
                                        .execute = execute,
                                        .propagate = propagate,
                                        .indirect = add_listed_rows,
                                        .overlaps = rows_overlap,
                                        .longest_output = longest_output};
