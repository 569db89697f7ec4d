// UB bank conflicts. A group of banks delivers one block a cycle and accepts one, so a repeat
// takes as long as its most wanted group. A bank cannot be read and written at once.
#include "rates.h"

enum { MAX_READS = 3, DATABLOCKS_PER_REPEAT = REPEAT_BYTES / DATABLOCK_BYTES };

// The blocks that one operand touches, repeat after repeat. All figures count blocks.
typedef struct {
  uint64_t first, block_stride, repeat_stride;
  unsigned blocks; // in a repeat; zero if the operand is absent
} Stream;

typedef struct {
  Stream reads[MAX_READS], write;
  unsigned read_count;
  unsigned groups, span_shift; // a bank holds the blocks of its group with one `>> span_shift`
} Traffic;

// Level n has a bit for each group that is asked for more than n blocks.
typedef struct {
  uint64_t levels[MAX_READS * DATABLOCKS_PER_REPEAT];
  unsigned depth;
} Demand;

ALWAYS_INLINE void demand_add(Demand *demand, uint64_t groups) {
  for (unsigned level = 0; groups && level < demand->depth; level++) {
    uint64_t taken = demand->levels[level] & groups;
    demand->levels[level] |= groups;
    groups = taken;
  }
  if (groups) demand->levels[demand->depth++] = groups;
}

static inline uint64_t block_at(const Stream *stream, uint64_t repeat) {
  return stream->first + repeat * stream->repeat_stride;
}

// Adds one repeat of a stream to `demand`, and returns the groups that it touches.
ALWAYS_INLINE uint64_t touch(const Stream *stream, uint64_t repeat, unsigned groups,
                             Demand *demand) {
  uint64_t block = block_at(stream, repeat), touched = 0;
  if (stream->block_stride == 1 && stream->blocks <= groups) {
    unsigned turn = block & (groups - 1);
    uint64_t run = (1ull << stream->blocks) - 1;
    touched = (run << turn | run >> 1 >> (groups - 1 - turn)) & (~0ull >> (64 - groups));
    demand_add(demand, touched);
    return touched;
  }
  for (unsigned i = 0; i < stream->blocks; i++, block += stream->block_stride) {
    uint64_t group = 1ull << (block & (groups - 1));
    demand_add(demand, group);
    touched |= group;
  }
  return touched;
}

// The groups in which the reads of a repeat use the bank `bank`.
ALWAYS_INLINE uint64_t read_repeat(const Traffic *traffic, uint64_t repeat, uint64_t bank,
                                   Demand *demand) {
  uint64_t in_bank = 0;
  demand->depth = 0;
  for (unsigned i = 0; i < traffic->read_count; i++) {
    uint64_t touched = touch(&traffic->reads[i], repeat, traffic->groups, demand);
    if (block_at(&traffic->reads[i], repeat) >> traffic->span_shift == bank) in_bank |= touched;
  }
  return in_bank;
}

static double repeat_beats(const NpuChip *chip, const Traffic *traffic, uint64_t repeat,
                           double pace) {
  Demand reads, writes;
  writes.depth = 0;
  uint64_t bank = block_at(&traffic->write, repeat) >> traffic->span_shift;
  uint64_t written = touch(&traffic->write, repeat, traffic->groups, &writes);
  bool clashes = read_repeat(traffic, repeat, bank, &reads) & written;
  double beats = max_u64(reads.depth, writes.depth);
  // A write can be held back for one repeat at no cost, so it has to clash with both.
  if (clashes && read_repeat(traffic, repeat + 1, bank, &reads) & written)
    beats += chip->banks.read_write_cycles;
  return max_f64(beats, pace);
}

// The repeats after which the operands lie in the groups as they did, relative to each other.
static uint64_t period_of(const Traffic *traffic) {
  uint64_t drift = traffic->groups;
  const Stream *anchor = traffic->write.blocks ? &traffic->write : &traffic->reads[0];
  for (unsigned i = 0; i < traffic->read_count; i++)
    drift |= traffic->reads[i].repeat_stride - anchor->repeat_stride;
  return traffic->groups >> __builtin_ctzll(drift);
}

// How many of the `left` repeats from `repeat` on start in the same banks.
static uint64_t repeats_in_bank(const Stream *stream, uint64_t repeat, uint64_t left,
                                unsigned span_shift) {
  uint64_t room = ~block_at(stream, repeat) & ((1ull << span_shift) - 1);
  return (left - 1) * stream->repeat_stride <= room ? left : room / stream->repeat_stride + 1;
}

static double all_beats(const NpuChip *chip, const Traffic *traffic, uint64_t repeats,
                        double pace) {
  uint64_t period = period_of(traffic);
  double beats = 0;
  for (uint64_t start = 0, length; start < repeats; start += length) {
    length = repeats_in_bank(&traffic->write, start, repeats - start, traffic->span_shift);
    for (unsigned i = 0; i < traffic->read_count; i++)
      length = repeats_in_bank(&traffic->reads[i], start, length, traffic->span_shift);
    for (uint64_t phase = 0; phase < min_u64(period, length); phase++) {
      uint64_t times = (length - phase + period - 1) >> __builtin_ctzll(period);
      beats += times * repeat_beats(chip, traffic, start + phase, pace);
    }
  }
  return beats;
}

// Up to and with the last lane that is enabled.
static unsigned lanes_in_use(const Op *op) {
  int64_t lanes = op_lanes(op);
  if (GIVEN(op, vector, count)) return min_i64(op->vector.count, lanes);
  if (GIVEN(op, vector, mask)) return op->vector.mask;
  if (op->vector.mask_hi) return min_i64(128 - __builtin_clzll(op->vector.mask_hi), lanes);
  if (op->vector.mask_lo) return min_i64(64 - __builtin_clzll(op->vector.mask_lo), lanes);
  return lanes;
}

static Stream stream_of(int64_t address, int64_t block_stride, int64_t repeat_stride,
                        unsigned bytes) {
  uint64_t offset = address & ((1ull << WINDOW_SHIFT) - 1);
  unsigned blocks = ceil_div_i64(bytes, DATABLOCK_BYTES);
  // A block stride of zero reads its block once.
  return (Stream){offset / DATABLOCK_BYTES, block_stride, repeat_stride,
                  block_stride ? blocks : min_u64(blocks, 1)};
}

// An operand that is named twice is read once.
static void add_read(Traffic *traffic, Stream stream) {
  for (unsigned i = 0; i < traffic->read_count; i++) {
    const Stream *other = &traffic->reads[i];
    if (other->first == stream.first && other->block_stride == stream.block_stride &&
        other->repeat_stride == stream.repeat_stride)
      return;
  }
  traffic->reads[traffic->read_count++] = stream;
}

static void find_traffic(const NpuChip *chip, const Op *op, Traffic *traffic) {
  unsigned lanes = lanes_in_use(op), read = op_bytes(op, lanes);
  traffic->groups = chip->banks.groups;
  traffic->span_shift = __builtin_ctz(chip->banks.span / DATABLOCK_BYTES);
  traffic->read_count = 0;
  traffic->write = traffic->reads[0] = (Stream){0};
  // Reductions, compares and the like have no block stride: their few results are buffered.
  if (op->vector.dst_bs)
    traffic->write =
        stream_of(op->vector.dst, op->vector.dst_bs, op->vector.dst_rs, lanes * op->dst_bits / 8);
  if (op->vector.src0)
    add_read(traffic, stream_of(op->vector.src0, op->vector.src0_bs, op->vector.src0_rs, read));
  if (op->vector.src1 && op_row(op)->shape != SHAPE_SORT &&
      op_row(op)->shape != SHAPE_TRANSPOSE_ROWS)
    add_read(traffic, stream_of(op->vector.src1, op->vector.src1_bs, op->vector.src1_rs, read));
  if (op_reads(op, OPERAND(vector, dst))) add_read(traffic, traffic->write);
}

Beats vector_beats(const NpuChip *chip, const Op *op, double pace) {
  int64_t lanes = op_lanes(op);
  uint64_t repeats = GIVEN(op, vector, count)
                         ? (op->vector.count + lanes - 1) >> __builtin_ctzll(lanes)
                         : op->vector.repeat;
  Traffic traffic;
  find_traffic(chip, op, &traffic);
  unsigned blocks = 0;
  for (unsigned i = 0; i < traffic.read_count; i++)
    blocks += traffic.reads[i].blocks;
  blocks = max_u64(blocks, traffic.write.blocks);
  unsigned evenly_spread = (blocks + traffic.groups - 1) >> __builtin_ctz(traffic.groups);
  return (Beats){all_beats(chip, &traffic, repeats, pace), repeats * max_f64(pace, evenly_spread)};
}
