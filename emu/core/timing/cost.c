// What an instruction costs on its own core, and what a launch costs.
#include "rates.h"

const NpuPath *path_of(const NpuChip *chip, const Op *op) {
  const Row *row = op_row(op);
  return row->cost == COST_PATH ? (const NpuPath *)((const char *)chip + row->path_offset) : NULL;
}

static Cost cost_of(double busy, uint32_t latency) {
  Cycle interval = max_u64(whole_cycles(busy), 1);
  return (Cost){.interval = interval, .duration = interval + latency};
}

static uint64_t bytes_written(const Footprint *footprint) {
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < footprint->count; i++) {
    const Region *region = &footprint->items[i].region;
    if (footprint->items[i].mode & ACCESS_WRITE)
      bytes += region->length * region->inner * region->outer;
  }
  return bytes;
}

double macs_per_cycle(const NpuChip *chip, const Op *op) {
  switch (op->src_type) {
  case TYPE_F16: return chip->cube.macs.f16;
  case TYPE_BF16: return chip->cube.macs.bf16;
  case TYPE_F32: return chip->cube.macs.f32 * (op->mmad.hf32 ? chip->cube.hf32_speedup : 1);
  case TYPE_S8: return chip->cube.macs.s8;
  case TYPE_S4: return chip->cube.macs.s8 * chip->cube.s4_speedup;
  default: __builtin_trap(); // the table has a type that is missing here
  }
}

// Ragged sizes take as long as whole fractals.
static Cost mmad_cost(const NpuChip *chip, const Op *op) {
  int64_t depth = op_datablock_elements(op);
  int64_t macs = align_up_i64(op->mmad.m, FRACTAL_ROWS) * align_up_i64(op->mmad.n, FRACTAL_ROWS) *
                 ((op->mmad.k + depth - 1) & -depth);
  return cost_of(chip->cube.setup + macs / macs_per_cycle(chip, op), chip->cube.latency);
}

double repeat_cycles(const NpuChip *chip, const Op *op) {
  return chip->vector.cycles[op->opcode][op->dst_size > 2 || op->src_size > 2];
}

// Timing never reads data, so a merge that stops early counts as if its lists took turns.
static uint64_t records_merged(const Op *op) {
  const int64_t *lengths = &op->operands[OPERAND(merge, len0)];
  int64_t all = 0, lists = 0, shortest = INT32_MAX;
  for (int list = 0; list < 4; list++)
    if (lengths[list]) all += lengths[list], lists++, shortest = min_i64(shortest, lengths[list]);
  return op->merge.repeat * (op->merge.stop ? lists * shortest : all);
}

Throughput throughput_of(const Op *op) {
  if (op_row(op)->cost == COST_MERGE) return (Throughput){records_merged(op), SORT_RECORDS};
  return (Throughput){op->compress.repeat * align_up_i64(op->compress.lanes, op_lanes(op)),
                      op_lanes(op)};
}

static Cost throughput_cost(const NpuChip *chip, const Op *op) {
  Throughput work = throughput_of(op);
  double busy = repeat_cycles(chip, op) * work.items / work.per_repeat;
  return cost_of(chip->vector.setup + busy, chip->vector.latency);
}

static Cost vector_cost(const NpuChip *chip, const Op *op) {
  Beats beats = vector_beats(chip, op, repeat_cycles(chip, op));
  Cost cost = cost_of(chip->vector.setup + beats.actual, chip->vector.latency);
  if (beats.actual > beats.best)
    cost.bank_conflict = whole_cycles(beats.actual) - whole_cycles(beats.best);
  return cost;
}

static Cost path_cost(const NpuChip *chip, const Op *op, const Footprint *footprint) {
  const NpuPath *path = path_of(chip, op);
  double bytes = bytes_written(footprint);
  // Under a real filter a fractal's rows are not neighbours in L1, so it takes several reads.
  if (op_row(op)->form == FORM_LOAD3D && op->load3d.kh * op->load3d.kw > 1)
    bytes *= chip->load3d.filter_cost;
  return cost_of(path_cycles(path, bytes), path->latency);
}

Cost op_cost(const NpuChip *chip, const Op *op, const Footprint *footprint) {
  switch (op_row(op)->cost) {
  case COST_PATH: return path_cost(chip, op, footprint);
  case COST_VECTOR: return vector_cost(chip, op);
  case COST_MERGE:
  case COST_COMPRESS: return throughput_cost(chip, op);
  case COST_CUBE: return mmad_cost(chip, op);
  // The table gives these only to rows without a handler, which never come here.
  case COST_FREE:
  case COST_ALU:
  case COST_MUL:
  case COST_DIV:
  case COST_FLOAT:
  case COST_BRANCH:
  case COST_CACHE_HIT:
  case COST_SYNC: break;
  }
  __builtin_trap();
}

Cycle launch_delay(const NpuChip *chip, const NpuLaunch *launch, uint32_t core) {
  Cycle start = chip->launch.start_cycles + (launch->is_first ? chip->launch.first_cycles : 0);
  return start + (Cycle)core * chip->launch.core_cycles;
}

Cycle finish_delay(const NpuChip *chip, uint32_t cores) {
  return (Cycle)cores * chip->launch.finish_cycles;
}
