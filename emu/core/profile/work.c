// How much a data instruction does, and how long that would take at its unit's peak rate.
#include "../timing/rates.h"
#include "profiler.h"

static uint64_t lanes_computed(const Op *op) {
  if (GIVEN(op, vector, count)) return op->vector.count;
  int64_t lanes = op_lanes(op);
  if (GIVEN(op, vector, mask))
    lanes = op->vector.mask;
  else if (op->vector.mask_lo || op->vector.mask_hi)
    lanes = min_i64(lanes, __builtin_popcountll(op->vector.mask_lo) +
                               __builtin_popcountll(op->vector.mask_hi));
  return lanes * op->vector.repeat;
}

static bool straddles(uint64_t address, uint64_t length, uint64_t line) {
  return (int64_t)((address % line + length + line - 1) / line) > ceil_div_i64(length, line);
}

// The bursts' places in their lines repeat, so the first few stand for all.
static uint64_t unaligned_bursts(const Region *region, uint64_t line) {
  uint64_t seen = 0, unaligned = 0;
  Span run;
  for (Runs runs = runs_of(region); seen < 16 && runs_next(&runs, &run); seen++)
    unaligned += straddles(run.low, run.high - run.low, line);
  return unaligned * region->inner * region->outer / seen;
}

// The bytes on a copy's GM side, or else those that it writes.
static uint64_t bytes_moved(Machine *machine, const Entry *entry, NpuInsnProfile *totals) {
  Footprint *footprint = &machine->profiler->footprint;
  footprint->count = 0;
  ROWS[entry->op.opcode].handler->footprint(&entry->op, footprint);
  uint64_t bytes = 0;
  for (const Access *access = footprint->items; access != footprint->items + footprint->count;
       access++) {
    const Region *region = &access->region;
    if (entry->uses_gm ? !is_gm(region->base) : !(access->mode & ACCESS_WRITE)) continue;
    uint64_t bursts = (uint64_t)region->inner * region->outer;
    bytes += region->length * bursts;
    if (!entry->uses_gm) continue;
    totals->bursts += bursts;
    totals->unaligned += unaligned_bursts(region, machine->chip.l2.line);
  }
  return bytes;
}

static void add_traffic(const GmTransfer *transfer, uint64_t bytes, NpuInsnProfile *totals) {
  totals->l2_cycles += transfer->l2_cycles, totals->hbm_cycles += transfer->hbm_cycles;
  totals->missed_bytes += transfer->missed_bytes;
  totals->evicted_bytes += transfer->written_bytes;
  totals->bypassed_bytes += transfer->bypasses ? bytes : 0;
  totals->contended += transfer->contended;
}

static bool has_banks(const Op *op) { return op_row(op)->cost == COST_VECTOR; }

// Reservoir sampling, with a hash of the count for chance.
static void sample_addresses(Sample *sample, const Op *op) {
  uint64_t place = sample->executions++;
  if (place >= SAMPLED_EXECUTIONS) place = (place * 0x9E3779B97F4A7C15u >> 24) % (place + 1);
  if (place < SAMPLED_EXECUTIONS)
    memcpy(sample->addresses[place], op->operands, sizeof sample->addresses[place]);
}

static void keep_sample(Machine *machine, uint32_t insn, const Entry *entry) {
  Sample *sample = &machine->profiler->samples[insn];
  NpuInsnProfile *totals = &machine->profiler->insns[insn];
  const Op *op = &entry->op;
  if (has_banks(op)) sample_addresses(sample, op);
  if (sample->op.opcode && entry->cost.bank_conflict <= sample->conflict) return;
  sample->op = *op, sample->conflict = entry->cost.bank_conflict;
  memcpy(totals->addresses, op->operands, sizeof totals->addresses);
  if (!has_banks(op)) return;
  const uint64_t strides[] = {op->vector.dst_bs, op->vector.src0_bs, op->vector.src1_bs};
  memcpy(totals->block_strides, strides, sizeof strides);
}

uint64_t measure_work(Machine *machine, const Core *core, uint32_t insn, const Entry *entry) {
  const NpuChip *chip = &machine->chip;
  const Op *op = &entry->op;
  const NpuPath *path = path_of(chip, op);
  NpuInsnProfile *totals = &machine->profiler->insns[insn];
  uint64_t amount;
  double ideal;
  if (path) {
    amount = bytes_moved(machine, entry, totals);
    ideal = amount / path->rate;
    if (entry->uses_gm) add_traffic(gm_last_transfer(machine->gm), amount, totals);
  } else if (op_row(op)->cost == COST_CUBE) {
    amount = op->mmad.m * op->mmad.k * op->mmad.n;
    ideal = amount / macs_per_cycle(chip, op);
  } else {
    Throughput work =
        has_banks(op) ? (Throughput){lanes_computed(op), op_lanes(op)} : throughput_of(op);
    amount = work.items;
    ideal = repeat_cycles(chip, op) * amount / work.per_repeat;
  }
  totals->amount += amount, totals->ideal += ideal;
  machine->profiler->loads[core->index] += ideal;
  keep_sample(machine, insn, entry);
  return amount;
}

double npu_profile_conflict(const NpuMachine *machine, uint32_t insn, const uint64_t moves[3]) {
  if (!machine->profiler || insn >= machine->code.count) return 0;
  const Sample *sample = &machine->profiler->samples[insn];
  uint64_t count = min_u64(sample->executions, SAMPLED_EXECUTIONS), cycles = 0;
  Op op = sample->op;
  for (uint64_t index = 0; index < count; index++) {
    for (int operand = 0; operand < 3; operand++)
      op.operands[operand] = sample->addresses[index][operand] + moves[operand];
    cycles += op_cost(&machine->chip, &op, &(Footprint){0}).bank_conflict;
  }
  return count ? (double)cycles / count : 0;
}
