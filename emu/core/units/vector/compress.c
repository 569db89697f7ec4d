// vcompress: the kept lanes of all repeats, packed. It goes through the source in pieces of one
// repeat's size, and reads each piece before it writes that piece's results.
#include "../cube/fractals.h"
#include "../mte/pieces.h"
#include "tags.h"

enum { DST = OPERAND(compress, dst), SRC = OPERAND(compress, src), BITS = OPERAND(compress, bits) };

// A pattern keeps every `step`-th lane from `first` on.
typedef struct {
  int first, step;
} Pattern;

static Pattern pattern_of(const Op *op) {
  int64_t pattern = op->compress.pattern;
  if (pattern == PATTERN_ALL) return (Pattern){0, 1};
  return pattern <= PATTERN_ODD ? (Pattern){pattern - PATTERN_EVEN, 2}
                                : (Pattern){pattern - PATTERN_FIRST, 4};
}

static uint64_t kept_by_pattern(Pattern pattern, uint64_t lanes) {
  return (lanes + pattern.step - 1 - pattern.first) / pattern.step;
}

// The bits of up to 64 lanes from `lane` on, which is a multiple of 64.
static uint64_t bits_at(const Op *op, const uint8_t *bits, int64_t repeat, uint64_t lane) {
  uint64_t word, count = op->compress.lanes - lane;
  memcpy(&word, bits + repeat * op->compress.bits_rs * DATABLOCK_BYTES + lane / 8, sizeof word);
  return count < 64 ? word & ((1ull << count) - 1) : word;
}

static uint64_t count_kept(const Op *op, const Operands *data) {
  uint64_t repeats = op->compress.repeat, lanes = op->compress.lanes, kept = 0;
  if (!op->indirect) return repeats * kept_by_pattern(pattern_of(op), lanes);
  uint64_t distinct = op->compress.bits_rs ? repeats : min_u64(repeats, 1);
  for (uint64_t r = 0; r < distinct; r++)
    for (uint64_t lane = 0; lane < lanes; lane += 64)
      kept += __builtin_popcountll(bits_at(op, data->at[BITS], r, lane));
  return op->compress.bits_rs ? kept : kept * repeats;
}

// ---- The footprint

static void add_output(const Op *op, uint64_t kept, Footprint *footprint) {
  uint64_t bytes = kept * op->src_size;
  footprint_add(footprint, DST, ACCESS_WRITE, region_run(op->compress.dst, bytes));
  footprint_add(footprint, DST, ACCESS_WRITE | ACCESS_UNDEFINED,
                region_run(op->compress.dst + bytes, -bytes % DATABLOCK_BYTES));
}

static void add_inputs(const Op *op, Footprint *footprint) {
  uint64_t bytes = op->compress.lanes * op->src_size, whole = bytes / DATABLOCK_BYTES;
  uint64_t repeats = op->compress.repeat, step = op->compress.src_bs * DATABLOCK_BYTES;
  uint64_t stride = op->compress.src_rs * DATABLOCK_BYTES;
  footprint_add(footprint, SRC, ACCESS_READ,
                region_grid(op->compress.src, DATABLOCK_BYTES, whole, step, repeats, stride));
  footprint_add(
      footprint, SRC, ACCESS_READ,
      region_strided(op->compress.src + whole * step, bytes % DATABLOCK_BYTES, repeats, stride));
  if (op->indirect)
    footprint_add(footprint, BITS, ACCESS_READ,
                  region_strided(op->compress.bits, ceil_div_i64(op->compress.lanes, 8), repeats,
                                 op->compress.bits_rs * DATABLOCK_BYTES));
}

static void compress_footprint(const Op *op, Footprint *footprint) {
  add_inputs(op, footprint);
  if (!op->indirect) add_output(op, count_kept(op, NULL), footprint);
}

static bool add_kept(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad) {
  (void)bad;
  add_output(op, count_kept(op, data), footprint);
  return true;
}

static uint64_t longest_output(const Op *op) {
  return align_up_i64(op->compress.repeat * op->compress.lanes * op->src_size, DATABLOCK_BYTES);
}

// In place, the writes stay behind the reads as long as no source byte is read twice or late.
static bool reads_in_order(const Op *op) {
  int64_t datablocks = ceil_div_i64(op->compress.lanes * op->src_size, DATABLOCK_BYTES);
  return (op->compress.src_bs || datablocks == 1) &&
         (op->compress.repeat == 1 || op->compress.src_rs > (datablocks - 1) * op->compress.src_bs);
}

static bool compress_overlaps(const Op *op, const Operands *data, Overlap *overlap) {
  uint64_t bytes = align_up_i64(count_kept(op, data) * op->src_size, DATABLOCK_BYTES);
  Span output = {op->compress.dst, op->compress.dst + bytes};
  bool in_place = op->compress.dst == op->compress.src;
  Access inputs[3];
  Footprint reads = {.items = inputs, .capacity = COUNT_OF(inputs)};
  add_inputs(op, &reads);
  for (const Access *read = inputs; read < inputs + reads.count; read++) {
    if (read->operand == SRC && in_place && reads_in_order(op)) continue;
    overlap->source_operand = read->operand;
    overlap->reason = read->operand == BITS ? NPU_PLAIN
                      : in_place            ? NPU_ACROSS_REPEATS
                                            : NPU_WITHIN_REPEAT;
    if (region_meets_span(&read->region, output, &overlap->shared)) return true;
  }
  return false;
}

// ---- Moving the lanes

// `size` and `step` are constants, so the loop vectorises. It may read past the piece's lanes.
ALWAYS_INLINE void keep_every(uint8_t *restrict dst, const uint8_t *restrict src, const int size,
                              const int step) {
  for (int i = 0; i < REPEAT_BYTES / size / step; i++)
    if (size == 2)
      ((uint16_t *)dst)[i] = ((const uint16_t *)src)[i * step];
    else
      ((uint32_t *)dst)[i] = ((const uint32_t *)src)[i * step];
}

// One piece of the source, and where its lanes lie in the instruction.
typedef struct {
  const uint8_t *lanes;
  int64_t repeat, first, count;
} Piece;

// Returns how many lanes it kept.
ALWAYS_INLINE uint64_t keep_lanes(const Op *op, const uint8_t *bits, Piece piece, uint8_t *kept,
                                  const int size) {
  if (!op->indirect) {
    Pattern pattern = pattern_of(op);
    const uint8_t *first = piece.lanes + pattern.first * size;
    if (pattern.step == 1) keep_every(kept, first, size, 1);
    if (pattern.step == 2) keep_every(kept, first, size, 2);
    if (pattern.step == 4) keep_every(kept, first, size, 4);
    return kept_by_pattern(pattern, piece.count);
  }
  uint64_t count = 0;
  for (int64_t lane = 0; lane < piece.count; lane += 64)
    for (uint64_t word = bits_at(op, bits, piece.repeat, piece.first + lane); word;
         word &= word - 1)
      memcpy(kept + size * count++, piece.lanes + (lane + __builtin_ctzll(word)) * size, size);
  return count;
}

// Moves the lanes of `plane`, which holds data or tags. A dst that overlaps the bits can change
// them after they were counted, so it writes no more than `kept` lanes.
ALWAYS_INLINE void compress_as(const Op *op, const Operands *plane, const uint8_t *bits,
                               uint64_t kept, const int size) {
  _Alignas(64) uint8_t gathered[REPEAT_BYTES + DATABLOCK_BYTES] = {0}, packed[REPEAT_BYTES];
  Stream src = {plane->at[SRC], op->compress.src_bs * DATABLOCK_BYTES,
                op->compress.src_rs * DATABLOCK_BYTES};
  uint8_t *dst = plane->at[DST];
  for (int64_t r = 0; r < op->compress.repeat && kept; r++)
    for (int64_t lane = 0; lane < op->compress.lanes; lane += REPEAT_BYTES / size) {
      Piece piece = {byte_at(repeat_of(src, r), lane * size), r, lane,
                     min_i64(REPEAT_BYTES / size, op->compress.lanes - lane)};
      if (op->compress.src_bs != 1) {
        for (int64_t byte = 0; byte < piece.count * size; byte += DATABLOCK_BYTES)
          copy_datablocks(gathered + byte, byte_at(repeat_of(src, r), lane * size + byte), 1);
        piece.lanes = gathered;
      }
      uint64_t count = min_u64(keep_lanes(op, bits, piece, packed, size), kept);
      memcpy(dst, packed, count * size);
      dst += count * size, kept -= count;
    }
}

ALWAYS_INLINE void compress(const Op *op, const Operands *plane, const uint8_t *bits,
                            uint64_t kept) {
  if (op->src_size == 2)
    compress_as(op, plane, bits, kept, 2);
  else
    compress_as(op, plane, bits, kept, 4);
}
PER_SIMD(compress, (const Op *op, const Operands *plane, const uint8_t *bits, uint64_t kept),
         (op, plane, bits, kept));

static void compress_execute(const Op *op, const Operands *data) {
  uint64_t kept = count_kept(op, data), bytes = kept * op->src_size;
  set_result(data, SPR_KEPT, kept, true);
  if (!kept) return;
  data->host->kernels->compress(op, data, data->at[BITS], kept);
  memset(data->at[DST] + bytes, PADDING_BYTE, -bytes % DATABLOCK_BYTES);
}

// The tag of the first bit in use that is undefined, and in `kept` the lanes kept before it.
static Tag first_undefined_bit(const Op *op, const Operands *tags, const Operands *data,
                               TagTable *table, uint64_t *kept) {
  int64_t distinct = op->compress.bits_rs ? op->compress.repeat : 1;
  *kept = 0;
  for (int64_t r = 0; r < distinct; r++)
    for (int64_t lane = 0; lane < op->compress.lanes; lane++) {
      int64_t byte = r * op->compress.bits_rs * DATABLOCK_BYTES + lane / 8;
      Tag tag = tags->at[BITS][byte];
      if (tag && tag_bits(table, tag) >> lane % 8 & 1) return whole_tag(table, tag);
      *kept += data->at[BITS][byte] >> lane % 8 & 1;
    }
  return 0;
}

// From an undefined bit on, no result's place is known, and nor is the count.
static void compress_propagate(const Op *op, const Operands *tags, const Operands *data,
                               TagTable *table) {
  uint64_t kept = count_kept(op, data), certain;
  Tag tag = op->indirect ? first_undefined_bit(op, tags, data, table, &certain) : 0;
  data->host->kernels->compress(op, tags, data->at[BITS], kept);
  if (!tag) return;
  memset(tags->at[DST] + certain * op->src_size, tag, (kept - certain) * op->src_size);
  spoil_results(op, data);
}

const Handler compress_handler = {.footprint = compress_footprint,
                                  .execute = compress_execute,
                                  .propagate = compress_propagate,
                                  .indirect = add_kept,
                                  .overlaps = compress_overlaps,
                                  .longest_output = longest_output};
