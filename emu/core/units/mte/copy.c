// The burst copies, the copy to FB and the fills. Bursts go in order, so where they overlap the
// last one stays.
#include "../numbers.h"
#include "moves.h"

// What one burst writes: `before` bytes of padding, the data, and more padding up to `total`.
typedef struct {
  int64_t before, data, total;
} Burst;

static bool widens(const Op *op) {
  return op_row(op)->destination == MEMORY_BT && op->src_type == TYPE_F16;
}

static Burst burst_of(const Op *op) {
  int64_t data = widens(op) ? 2 * op->copy.len : op->copy.len;
  if (!op_has(op, TRAIT_PADS) || !data) return (Burst){0, data, data};
  int64_t before = op->copy.pad_left * op->src_size, after = op->copy.pad_right * op->src_size;
  return (Burst){before, data, align_up_i64(before + data + after, DATABLOCK_BYTES)};
}

// The first `kept` bytes of `count` bursts whose padding is undefined.
static void add_padded_bursts(const Op *op, Footprint *footprint, int64_t first, int64_t count,
                              int64_t kept) {
  Burst burst = burst_of(op);
  int64_t stride = op->copy.dst_stride;
  int64_t edges[] = {0, min_i64(burst.before, kept), min_i64(burst.before + burst.data, kept),
                     kept};
  for (int part = 0; part < 3; part++)
    footprint_add(footprint, OPERAND(copy, dst), ACCESS_WRITE | (part == 1 ? 0 : ACCESS_UNDEFINED),
                  region_strided(op->copy.dst + first * stride + edges[part],
                                 edges[part + 1] - edges[part], count, stride));
}

static void copy_footprint(const Op *op, Footprint *footprint) {
  int64_t bursts = op->copy.bursts, stride = op->copy.dst_stride;
  Burst burst = burst_of(op);
  if (!bursts) return;
  footprint_add(footprint, OPERAND(copy, src), ACCESS_READ,
                region_strided(op->copy.src, op->copy.len, bursts, op->copy.src_stride));
  if (burst.total == burst.data || GIVEN(op, copy, pad_value)) {
    add_store(footprint, op, OPERAND(copy, dst), op->copy.atomic,
              region_strided(op->copy.dst, burst.total, bursts, stride));
  } else if (stride >= burst.total) {
    add_padded_bursts(op, footprint, 0, bursts, burst.total);
  } else {
    add_padded_bursts(op, footprint, 0, bursts - 1, stride);
    add_padded_bursts(op, footprint, bursts - 1, 1, burst.total);
  }
}

// Without a pad_value the chip repeats the burst's first element.
static uint64_t padding_of(const Op *op, const uint8_t *src) {
  uint64_t element = op->copy.pad_value;
  if (!GIVEN(op, copy, pad_value)) memcpy(&element, src, op->src_size);
  return repeated(element, op->src_size);
}

static void widen_biases(uint32_t *dst, const uint16_t *src, int64_t count, bool tags) {
  for (int64_t i = 0; i < count; i++)
    dst[i] = tags ? word_tag(src[i]) : f32_result_bits(f16_to_f32(src[i]));
}

ALWAYS_INLINE void copy_bursts(const Op *op, const Operands *plane, bool tags) {
  Burst burst = burst_of(op);
  int64_t len = op->copy.len, atomic = op->copy.atomic;
  for (int64_t i = 0; i < op->copy.bursts && len; i++) {
    uint8_t *dst = plane->at[OPERAND(copy, dst)] + i * op->copy.dst_stride;
    const uint8_t *src = plane->at[OPERAND(copy, src)] + i * op->copy.src_stride;
    if (atomic && tags)
      combine_tags(op, dst, src, len);
    else if (atomic)
      plane->host->kernels->combine(op, (Atomic){atomic, op->copy.saturate}, dst, src, len);
    else if (widens(op))
      widen_biases((uint32_t *)dst, (const uint16_t *)src, len / 2, tags);
    else
      memmove(dst + burst.before, src, len);
    if (burst.total == burst.data) continue;
    uint64_t padding = tags ? 0 : padding_of(op, src);
    fill_repeated(dst, padding, burst.before);
    fill_repeated(dst + burst.before + len, padding, burst.total - burst.before - len);
  }
}

static void copy_execute(const Op *op, const Operands *data) { copy_bursts(op, data, false); }

static void copy_propagate(const Op *op, const Operands *tags, const Operands *data,
                           TagTable *table) {
  (void)data, (void)table;
  copy_bursts(op, tags, true);
}

const Handler copy_handler = {
    .footprint = copy_footprint, .execute = copy_execute, .propagate = copy_propagate};

static void table_footprint(const Op *op, Footprint *footprint) {
  footprint_add(footprint, OPERAND(table, src), ACCESS_READ,
                region_run(op->table.src, op->table.len));
  footprint_add(footprint, OPERAND(table, dst), ACCESS_WRITE,
                region_run(op->table.dst, op->table.len));
}

static void table_execute(const Op *op, const Operands *data) {
  memcpy(data->at[OPERAND(table, dst)], data->at[OPERAND(table, src)], op->table.len);
}

const Handler table_handler = {
    .footprint = table_footprint, .execute = table_execute, .propagate = move_tags};

static void fill_footprint(const Op *op, Footprint *footprint) {
  footprint_add(footprint, OPERAND(fill, dst), ACCESS_WRITE,
                region_strided(op->fill.dst, op->fill.len, op->fill.bursts, op->fill.dst_stride));
}

static void fill_execute(const Op *op, const Operands *data) {
  for (int64_t burst = 0; burst < op->fill.bursts; burst++)
    fill_repeated(data->at[OPERAND(fill, dst)] + burst * op->fill.dst_stride,
                  repeated(op->fill.value, op->dst_size), op->fill.len);
}

// It reads nothing, so it has no tags to pass on.
const Handler fill_handler = {.footprint = fill_footprint, .execute = fill_execute};
