// What an instruction costs on its own core, and what a launch costs.
#include "rates.h"

const NpuPath *path_of(const NpuChip *chip, const Op *op) {
  switch (op->opcode) {
  case OP_COPY_GM_TO_UB: return &chip->paths.gm_to_ub;
  case OP_COPY_GM_TO_L1: return &chip->paths.gm_to_l1;
  case OP_COPY_ND_TO_NZ: return &chip->paths.nd_to_nz;
  case OP_COPY_UB_TO_GM: return &chip->paths.ub_to_gm;
  case OP_COPY_L1_TO_GM: return &chip->paths.l1_to_gm;
  case OP_COPY_UB_TO_UB: return &chip->paths.ub_to_ub;
  case OP_COPY_UB_TO_L1: return &chip->paths.ub_to_l1;
  case OP_FILL_L1: return &chip->paths.fill_l1;
  case OP_LOAD2D_A:
  case OP_LOAD2D_TRANS_A:
  case OP_LOAD3D_A: return &chip->paths.l1_to_l0a;
  case OP_LOAD2D_B:
  case OP_LOAD2D_TRANS_B:
  case OP_LOAD3D_B: return &chip->paths.l1_to_l0b;
  case OP_COPY_L1_TO_BT: return &chip->paths.l1_to_bt;
  case OP_COPY_L0C_TO_GM: return &chip->paths.l0c_to_gm;
  case OP_COPY_L0C_TO_L1: return &chip->paths.l0c_to_l1;
  case OP_COPY_L0C_TO_UB: return &chip->paths.l0c_to_ub;
  default: return NULL;
  }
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

double macs_per_cycle(const NpuChip *chip, unsigned type) {
  switch (type) {
  case TYPE_BF16: return chip->cube.macs.bf16;
  case TYPE_F32: return chip->cube.macs.f32;
  case TYPE_S8: return chip->cube.macs.s8;
  default: return chip->cube.macs.f16;
  }
}

// Ragged sizes take as long as whole fractals.
static Cost mmad_cost(const NpuChip *chip, const Op *op) {
  int64_t depth = DATABLOCK_BYTES >> __builtin_ctz(op->src_size);
  int64_t macs = align_up_i64(op->mmad.m, FRACTAL_ROWS) * align_up_i64(op->mmad.n, FRACTAL_ROWS) *
                 ((op->mmad.k + depth - 1) & -depth);
  return cost_of(chip->cube.setup + macs / macs_per_cycle(chip, op->src_type), chip->cube.latency);
}

double repeat_cycles(const NpuChip *chip, const Op *op) {
  return chip->vector.cycles[op->opcode][op->dst_size > 2 || op->src_size > 2];
}

static Cost merge_cost(const NpuChip *chip, const Op *op) {
  int64_t records = op->merge.len0 + op->merge.len1 + op->merge.len2 + op->merge.len3;
  double busy = repeat_cycles(chip, op) * records / SORT_RECORDS;
  return cost_of(chip->vector.setup + busy, chip->vector.latency);
}

static Cost vector_cost(const NpuChip *chip, const Op *op) {
  Beats beats = vector_beats(chip, op, repeat_cycles(chip, op));
  Cost cost = cost_of(chip->vector.setup + beats.actual, chip->vector.latency);
  if (beats.actual > beats.best)
    cost.bank_conflict = whole_cycles(beats.actual) - whole_cycles(beats.best);
  return cost;
}

Cost op_cost(const NpuChip *chip, const Op *op, const Footprint *footprint) {
  const NpuPath *path = path_of(chip, op);
  if (path) return cost_of(path_cycles(path, bytes_written(footprint)), path->latency);
  if (op->opcode == OP_MMAD) return mmad_cost(chip, op);
  if (op->opcode == OP_VMRGSORT) return merge_cost(chip, op);
  return ROWS[op->opcode].pipe == PIPE_V ? vector_cost(chip, op) : cost_of(1, 0);
}

Cycle launch_delay(const NpuChip *chip, uint32_t core) {
  return chip->launch.start_cycles + (Cycle)core * chip->launch.core_cycles;
}

Cycle finish_delay(const NpuChip *chip, uint32_t cores) {
  return (Cycle)cores * chip->launch.finish_cycles;
}
