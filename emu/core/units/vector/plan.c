#include "plan.h"

#include "../quantiser.h"

enum {
  DST = OPERAND(vector, dst),
  SRC0 = OPERAND(vector, src0),
  SRC1 = OPERAND(vector, src1),
  EXTRA = OPERAND(vector, extra),
  DATABLOCKS_PER_REPEAT = REPEAT_BYTES / DATABLOCK_BYTES,
};

Mask grouped_cells(unsigned group_log2, Mask lanes) {
  if (!has_holes(lanes)) return first_lanes(((lanes_spanned(lanes) - 1) >> group_log2) + 1);
  Mask cells = 0, group = first_lanes(1 << group_log2);
  for (unsigned cell = 0; cell < (unsigned)MAX_LANES >> group_log2; cell++)
    cells |= (Mask)((lanes >> (cell << group_log2) & group) != 0) << cell;
  return cells;
}

static Mask given_mask(const Op *op) {
  if (GIVEN(op, vector, mask)) return first_lanes(op->vector.mask);
  if (GIVEN(op, vector, mask_lo) || GIVEN(op, vector, mask_hi))
    return (Mask)(uint64_t)op->vector.mask_hi << 64 | (uint64_t)op->vector.mask_lo;
  return ~(Mask)0;
}

ALWAYS_INLINE void set_lanes(const Op *op, Plan *plan, unsigned lanes) {
  bool counted = GIVEN(op, vector, count);
  int64_t whole = counted ? op->vector.count >> __builtin_ctz(lanes) : op->vector.repeat;
  unsigned tail = op->vector.count & (lanes - 1);
  Mask mask = given_mask(op) & first_lanes(lanes);
  plan->lanes = lanes;
  plan->repeats = whole + (tail != 0);
  plan->part_count = 0;
  if (whole && mask) plan->parts[plan->part_count++] = (Part){mask, 0, whole};
  if (tail) plan->parts[plan->part_count++] = (Part){first_lanes(tail), whole, 1};
}

// These fill a Vector in place. Copying one that was just built field by field stalls the host.
ALWAYS_INLINE void set_vector(Vector *vector, const Op *op, unsigned operand, unsigned bytes,
                              unsigned cell_bytes, unsigned group_log2) {
  vector->address = op->operands[operand];
  vector->bytes = bytes;
  vector->cell_bytes = cell_bytes;
  vector->group_log2 = group_log2;
  vector->operand = operand;
  vector->halved = false;
  vector->skipped = 0;
}

// A cell for each lane, with strides in datablocks.
ALWAYS_INLINE void strided(Vector *vector, const Op *op, const Plan *plan, unsigned operand,
                           unsigned cell_bytes, int64_t bs, int64_t rs) {
  set_vector(vector, op, operand, plan->lanes * cell_bytes, cell_bytes, 0);
  vector->datablock_stride = bs * DATABLOCK_BYTES;
  vector->repeat_stride = rs * DATABLOCK_BYTES;
}

// A cell for each `group` lanes, with the repeats back to back.
ALWAYS_INLINE void packed(Vector *vector, const Op *op, const Plan *plan, unsigned operand,
                          unsigned cell_bytes, unsigned group) {
  unsigned group_log2 = __builtin_ctz(group), bytes = (plan->lanes >> group_log2) * cell_bytes;
  set_vector(vector, op, operand, bytes, cell_bytes, group_log2);
  vector->datablock_stride = DATABLOCK_BYTES;
  vector->repeat_stride = bytes;
}

ALWAYS_INLINE void plan_sources(const Op *op, Plan *plan) {
  set_lanes(op, plan, op_lanes(op));
  strided(&plan->sources[0], op, plan, SRC0, op->src_size, op->vector.src0_bs, op->vector.src0_rs);
  strided(&plan->sources[1], op, plan, SRC1, op->src_size, op->vector.src1_bs, op->vector.src1_rs);
}

ALWAYS_INLINE void plan_elementwise(const Op *op, Plan *plan) {
  plan_sources(op, plan);
  strided(&plan->dst, op, plan, DST, op->dst_size, op->vector.dst_bs, op->vector.dst_rs);
  plan->lanewise = true;
  if (op->dst_size == op->src_size) return;
  plan->sharing = op->dst_size < op->src_size ? SHARE_START : SHARE_NOTHING;
  if (op->dst_type != TYPE_S4 && op->src_type != TYPE_S4) return;
  Vector *nibbles = op->dst_type == TYPE_S4 ? &plan->dst : &plan->sources[0];
  nibbles->bytes /= 2, nibbles->group_log2 = 1;
}

// All lanes of every repeat share the one table of scales.
static void plan_dequantise(const Op *op, Plan *plan) {
  plan_elementwise(op, plan);
  plan->dst.halved = true;
  plan->dst.skipped = op->vector.dst_half * DATABLOCK_BYTES / 2;
  plan->dst.address += plan->dst.skipped;
  packed(&plan->sources[2], op, plan, EXTRA, QUANTISER_COLUMNS * sizeof(uint64_t), MAX_LANES);
  plan->sources[2].repeat_stride = 0;
}

static void plan_compare(const Op *op, Plan *plan) {
  plan_sources(op, plan);
  packed(&plan->dst, op, plan, DST, 1, 8);
  if (op_reads(op, DST)) plan->sources[2] = plan->dst;
  plan->sharing = SHARE_START;
}

// Each `group` lanes give one result. Its dst_rs counts whole repeats' results.
static void plan_reduction(const Op *op, Plan *plan, unsigned group) {
  unsigned result_bytes = op->vector.order == ORDER_VALUE   ? op->src_size
                          : op->vector.order == ORDER_INDEX ? sizeof(uint32_t)
                                                            : 2u * op->src_size;
  plan_sources(op, plan);
  packed(&plan->dst, op, plan, DST, result_bytes, group);
  plan->dst.repeat_stride *= op->vector.dst_rs;
  plan->sharing = SHARE_REPEAT;
}

// A lane is a whole datablock of the destination. A dst_bs of 0 acts as 1.
static void plan_datablocks(const Op *op, Plan *plan, unsigned datablocks) {
  set_lanes(op, plan, datablocks);
  strided(&plan->dst, op, plan, DST, DATABLOCK_BYTES, max_i64(op->vector.dst_bs, 1),
          op->vector.dst_rs);
}

static void plan_sort(const Op *op, Plan *plan) {
  set_lanes(op, plan, 32);
  packed(&plan->dst, op, plan, DST, sizeof(uint64_t), 1);
  packed(&plan->sources[0], op, plan, SRC0, op->src_size, 1);
  packed(&plan->sources[1], op, plan, SRC1, sizeof(uint32_t), 1);
}

void plan_of(const Op *op, Plan *plan) {
  for (unsigned i = 0; i < SOURCES; i++)
    plan->sources[i].address = 0;
  plan->sharing = SHARE_LANES;
  plan->lanewise = false;
  switch (op_row(op)->shape) {
  case SHAPE_LANEWISE:
    plan_elementwise(op, plan);
    if (op_reads(op, DST)) plan->sources[2] = plan->dst;
    break;
  case SHAPE_SELECT:
    plan_elementwise(op, plan);
    packed(&plan->sources[2], op, plan, EXTRA, 1, 8);
    if (op->vector.reuse) plan->sources[2].repeat_stride = 0;
    break;
  case SHAPE_COMPARE: plan_compare(op, plan); break;
  case SHAPE_DEQUANTISE: plan_dequantise(op, plan); break;
  case SHAPE_TOTAL: // the row has no dst, so the plan's has no address
  case SHAPE_PER_REPEAT: plan_reduction(op, plan, op_lanes(op)); break;
  case SHAPE_PER_DATABLOCK: plan_reduction(op, plan, op_lanes(op) / DATABLOCKS_PER_REPEAT); break;
  case SHAPE_PER_PAIR: plan_reduction(op, plan, 2); break;
  case SHAPE_BROADCAST:
    plan_datablocks(op, plan, DATABLOCKS_PER_REPEAT);
    packed(&plan->sources[0], op, plan, SRC0, op->src_size, 1);
    plan->sharing = SHARE_NOTHING;
    break;
  case SHAPE_TRANSPOSE:
    plan_datablocks(op, plan, FRACTAL_ROWS);
    strided(&plan->sources[0], op, plan, SRC0, DATABLOCK_BYTES, 1, op->vector.src0_rs);
    break;
  case SHAPE_GATHER:
    set_lanes(op, plan, op_lanes(op));
    strided(&plan->dst, op, plan, DST, op->dst_size, 1, op->vector.dst_rs);
    packed(&plan->sources[2], op, plan, EXTRA, sizeof(uint32_t), 1);
    break;
  case SHAPE_GATHER_DATABLOCKS:
    plan_datablocks(op, plan, DATABLOCKS_PER_REPEAT);
    packed(&plan->sources[2], op, plan, EXTRA, sizeof(uint32_t), 1);
    break;
  case SHAPE_SORT: plan_sort(op, plan); break;
  case SHAPE_TRANSPOSE_ROWS: __builtin_trap(); // its handler needs no plan
  }
}
