// Reductions, as balanced trees over neighbouring lanes. A whole batch of repeats climbs the tree
// together, a level at a time, so that the packs stay full near the root.
#pragma once

#include "functions.h"

typedef Floats Combination(Floats a, Floats b);

PACKED Floats sum(Floats a, Floats b) { return a + b; }

PACKED Floats saturating_f16_sum(Floats a, Floats b) {
  return saturated_f16(rounded_to(TYPE_F16, a + b));
}

PACKED bool saturates(const Job *job, int type) {
  return type == TYPE_F16 && job->op->vector.saturate;
}

// Every node of a sum is rounded to the element type.
PACKED Floats parents(Floats low, Floats high, int type, Combination *combine) {
  Floats nodes = combine(even_lanes(low, high), odd_lanes(low, high));
  return combine == sum ? rounded_to(type, nodes) : nodes;
}

// A disabled lane holds `neutral`, which changes no other value.
PACKED void first_level(const Job *job, Floats *nodes, int type, Combination *combine,
                        float neutral) {
  size_t packs = REPEAT_BYTES / size_of(type) / PACK;
  bool masked = job->part.mask != first_lanes(job->lanes);
  Ints enabled[MAX_LANES / PACK];
  for (size_t pack = 0; masked && pack < packs; pack++)
    enabled[pack] = from_lane_bits(job->part.mask >> pack * PACK);
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Stream src = repeat_of(job->sources[0], r);
#pragma GCC unroll 2
    for (size_t pack = 0; pack < packs; pack += 2) {
      Floats low = (Floats)load(src, pack, type), high = (Floats)load(src, pack + 1, type);
      if (masked) {
        low = choose(enabled[pack], low, floats(neutral));
        high = choose(enabled[pack + 1], high, floats(neutral));
      }
      *nodes++ = parents(low, high, type, combine);
    }
  }
}

// The first enabled lane that holds the extreme. If any of them is NaN, so is the extreme.
PACKED unsigned lane_of(const Job *job, Stream src, int type, float extreme) {
  for (unsigned lane = 0; lane < job->lanes; lane += PACK) {
    Floats x = (Floats)load(src, lane / PACK, type);
    unsigned found = to_lane_bits(((Ints)x == (Ints)floats(extreme)) | (x != x));
    found &= job->part.mask >> lane;
    if (found) return lane + __builtin_ctz(found);
  }
  return 0;
}

PACKED void store_with_lanes(const Job *job, const float *extremes, int type) {
  int order = job->op->vector.order;
  size_t size = size_of(type);
  for (int64_t r = 0; r < job->part.repeats; r++) {
    uint64_t lane = lane_of(job, repeat_of(job->sources[0], r), type, extremes[r]);
    uint64_t value = type == TYPE_F16 ? f32_to_f16(extremes[r]) : f32_result_bits(extremes[r]);
    if (saturates(job, type)) value = saturated_bits(value, F16_INFINITY);
    uint64_t result = order == ORDER_INDEX         ? lane
                      : order == ORDER_VALUE_INDEX ? value | lane << 8 * size
                                                   : lane | value << 8 * size;
    memcpy(repeat_of(job->dst, r).at, &result, sizeof result);
  }
}

PACKED void reduce_as(const Job *job, int type, Combination *combine, float neutral) {
  Floats *nodes = job->context;
  first_level(job, nodes, type, combine, neutral);
  size_t packs = job->part.repeats * job->lanes / 2 / PACK;
  for (unsigned level = 1; level < job->plan->dst.group_log2; level++) {
    if (packs % 2) nodes[packs] = floats(neutral);
    packs = (packs + 1) / 2;
    for (size_t pack = 0; pack < packs; pack++)
      nodes[pack] = parents(nodes[2 * pack], nodes[2 * pack + 1], type, combine);
  }
  if ((combine == maximum || combine == minimum) && job->op->vector.order != ORDER_VALUE) {
    store_with_lanes(job, job->context, type);
    return;
  }
  for (size_t pack = 0; pack < packs; pack++) {
    Floats results = saturates(job, type) ? saturated_f16(nodes[pack]) : nodes[pack];
    store((Stream){job->dst.at, DATABLOCK_BYTES, 0}, pack, type, (Ints)results);
  }
}

PACKED void reduce_with(const Job *job, Combination *combine, float neutral) {
  if (job->op->src_type == TYPE_F16)
    reduce_as(job, TYPE_F16, combine, neutral);
  else
    reduce_as(job, TYPE_F32, combine, neutral);
}

PACKED void reduce_sum(const Job *job) {
  if (saturates(job, job->op->src_type))
    reduce_as(job, TYPE_F16, saturating_f16_sum, -0.0f);
  else
    reduce_with(job, sum, -0.0f);
}

PACKED void reduce_max(const Job *job) { reduce_with(job, maximum, -INF); }
PACKED void reduce_min(const Job *job) { reduce_with(job, minimum, INF); }

#define REDUCE_CASE(operation, name)                                                               \
  case operation: reduce_##name(job); break;

KERNEL void reduce_kernel(const Job *job) {
  switch (op_row(job->op)->operation) { REDUCE_OPERATIONS(REDUCE_CASE) }
}

KERNEL void sum_kernel(const Job *job) { reduce_sum(job); }
