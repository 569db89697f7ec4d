// The handlers of the reductions, and the totals over all repeats that they leave in registers.
#include "../numbers.h"
#include "kernels/kernels.h"
#include "tags.h"

static float float_of(const Op *op, uint32_t bits) {
  return op->src_type == TYPE_F16 ? f16_to_f32(bits) : bits_to_f32(bits);
}

// Element `index` of a job's dense results.
static uint32_t result_at(const Job *job, int64_t index) {
  const void *results = job->dst.at;
  return job->op->src_size == 2 ? ((const uint16_t *)results)[index]
                                : ((const uint32_t *)results)[index];
}

// ---- vcmax and vcmin

typedef struct {
  bool found;
  uint32_t value;
  uint64_t lane;
} Extreme;

// The first NaN wins, as does the first of equal values.
static bool beats(const Op *op, uint32_t bits, uint32_t best_bits) {
  float value = float_of(op, bits), best = float_of(op, best_bits);
  if (best != best) return false;
  float winner =
      op_row(op)->operation == OPERATION_MAX ? max_f32(value, best) : min_f32(value, best);
  return f32_to_bits(winner) != f32_to_bits(best);
}

static void collect_extreme(const Job *job, void *total) {
  Extreme *extreme = total;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    uint32_t value = result_at(job, 2 * r);
    if (extreme->found && !beats(job->op, value, extreme->value)) continue;
    *extreme =
        (Extreme){true, value, (job->part.first + r) * job->lanes + result_at(job, 2 * r + 1)};
  }
}

static void find_extreme(const Op *op, const Operands *data) {
  Op with_lanes = *op;
  with_lanes.vector.order = ORDER_VALUE_INDEX, with_lanes.vector.saturate = 0;
  Extreme extreme = {0};
  bool dense = op->vector.src0_bs == 1 && op->vector.src0_rs == REPEAT_BYTES / DATABLOCK_BYTES;
  if (dense && !GIVEN(op, vector, count))
    walk_to_collect(&with_lanes, data, kernels(data)->reduce, collect_extreme, &extreme);
  if (op->vector.saturate && op->src_type == TYPE_F16)
    extreme.value = saturated_bits(extreme.value, F16_INFINITY);
  set_result(data, SPR_EXTREME, extreme.value, extreme.found);
  set_result(data, SPR_EXTREME_INDEX, extreme.lane, extreme.found);
}

static void execute_reduce(const Op *op, const Operands *data) {
  // This comes first, because dst may overlap the source.
  if (op_row(op)->results && data->results->wants_extreme) find_extreme(op, data);
  walk(op, data, kernels(data)->reduce);
}

// `propagate` runs only if a lane that is enabled is undefined.
static void propagate_reduce(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  spoil_results(op, data);
  walk_singly(op, tags, trace_values, &(Tracing){data, table});
}

const Handler reduce_handler = {PLANNED, .execute = execute_reduce, .propagate = propagate_reduce};

// ---- vcsum

static void collect_sum(const Job *job, void *total) {
  const Op *op = job->op;
  uint32_t *sum = total;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    float value = float_of(op, result_at(job, r));
    if (job->part.first + r) value += float_of(op, *sum);
    *sum = op->src_type == TYPE_F16 ? f32_to_f16(value) : f32_result_bits(value);
    if (op->vector.saturate && op->src_type == TYPE_F16) *sum = saturated_bits(*sum, F16_INFINITY);
  }
}

static void execute_total(const Op *op, const Operands *data) {
  uint32_t sum = 0;
  walk_to_collect(op, data, kernels(data)->sum, collect_sum, &sum);
  set_result(data, SPR_SUM, sum, true);
}

static void propagate_total(const Op *op, const Operands *tags, const Operands *data,
                            TagTable *table) {
  (void)tags, (void)table;
  spoil_results(op, data);
}

const Handler total_handler = {
    .footprint = vector_footprint, .execute = execute_total, .propagate = propagate_total};
