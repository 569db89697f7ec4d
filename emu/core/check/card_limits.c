#include "card_limits.h"

#include "bounds.h"
#include "findings.h"

static bool breach(Machine *machine, const NpuSite *site, const Op *op, NpuReason reason,
                   unsigned operand) {
  NpuFinding finding = finding_with_operands(NPU_CARD_LIMIT, op);
  finding.site = *site, finding.reason = reason, finding.operand = operand;
  report(machine, &finding);
  return false;
}

static bool check_fields(Machine *machine, const NpuSite *site, const Op *op) {
  const NpuChip *chip = &machine->chip;
  for (const NpuFieldLimit *limit = chip->fields; limit < chip->fields + chip->field_count;
       limit++) {
    if (limit->opcode != op->opcode || !(op->given >> limit->operand & 1)) continue;
    int64_t value = op->operands[limit->operand];
    if (value < limit->min || value > limit->max || value & (limit->multiple - 1))
      return breach(machine, site, op, NPU_OUTSIDE_FIELD, limit->operand);
  }
  return true;
}

// The card's fields hold the gap from the end of one burst to the start of the next.
static bool check_bursts(Machine *machine, const NpuSite *site, const Op *op) {
  int64_t len = op->copy.len,
          padded = len + (op->copy.pad_left + op->copy.pad_right) * op->src_size;
  if (op->copy.bursts < 2 || !len) return true;
  if (machine->chip.limits.strides_are_gaps) {
    bool may_repeat = op_row(op)->destination == MEMORY_BT;
    if (op->copy.src_stride < len && !may_repeat)
      return breach(machine, site, op, NPU_SHORT_STRIDE, OPERAND(copy, src_stride));
    if (op->copy.dst_stride < padded)
      return breach(machine, site, op, NPU_SHORT_STRIDE, OPERAND(copy, dst_stride));
  }
  bool loads = is_gm(op->copy.src);
  if (!loads && !is_gm(op->copy.dst)) return true;
  bool in_l1 = window_index(loads ? op->copy.dst : op->copy.src) == MEMORY_L1;
  int64_t most = in_l1 ? machine->chip.limits.l1_gap : machine->chip.limits.ub_gap;
  unsigned stride = loads ? OPERAND(copy, src_stride) : OPERAND(copy, dst_stride);
  int64_t gap = op->operands[stride] - len;
  if (!most || gap < 0 || (gap <= most && gap % DATABLOCK_BYTES == 0)) return true;
  return breach(machine, site, op, NPU_GAP_OUTSIDE_FIELD, stride);
}

static bool writes_a_byte_twice(const Footprint *footprint) {
  const Access *end = footprint->items + footprint->count;
  Span earlier = {UINT64_MAX, 0}, shared; // the bounds of all writes so far
  for (const Access *write = footprint->items; write < end; write++) {
    if (!(write->mode & ACCESS_WRITE)) continue;
    if (write->runs_overlapped || groups_overlap(&write->region)) return true;
    if (spans_meet(earlier, write->bounds))
      for (const Access *other = footprint->items; other < write; other++)
        if (other->mode & ACCESS_WRITE && spans_meet(other->bounds, write->bounds) &&
            regions_meet(&other->region, &write->region, &shared))
          return true;
    earlier.low = min_u64(earlier.low, write->bounds.low);
    earlier.high = max_u64(earlier.high, write->bounds.high);
  }
  return false;
}

bool check_card_limits(Machine *machine, const NpuSite *site, const Op *op,
                       const Footprint *footprint) {
  const NpuChip *chip = &machine->chip;
  const Row *row = op_row(op);
  if (!check_fields(machine, site, op)) return false;
  if (op->opcode == OP_SET_FLAG && chip->missing_flags[op->flag.src] >> op->flag.dst & 1)
    return breach(machine, site, op, NPU_NO_SUCH_FLAG, 0);
  if (row->form == FORM_COPY && !check_bursts(machine, site, op)) return false;
  if (row->cost == COST_PATH && chip->limits.distinct_writes && writes_a_byte_twice(footprint))
    return breach(machine, site, op, NPU_WRITES_TWICE, 0);
  return true;
}

static bool copies_in_place(const Op *op) {
  return op->copy.dst == op->copy.src &&
         (op->copy.bursts == 1 || op->copy.dst_stride == op->copy.src_stride);
}

bool check_in_place(Machine *machine, const NpuSite *site, const Op *op,
                    const Footprint *footprint) {
  const Row *row = op_row(op);
  bool is_limited = row->form == FORM_COPY ? !copies_in_place(op) : row->shape == SHAPE_GATHER;
  if (!machine->chip.limits.exact_in_place || !is_limited) return true;
  unsigned source = row->form == FORM_COPY ? OPERAND(copy, src) : OPERAND(vector, src0);
  const Access *end = footprint->items + footprint->count;
  Span shared;
  for (const Access *write = footprint->items; write < end; write++)
    for (const Access *read = footprint->items; write->mode & ACCESS_WRITE && read < end; read++)
      if (read->operand == source && spans_meet(read->bounds, write->bounds) &&
          regions_meet(&read->region, &write->region, &shared)) {
        report(machine, &(NpuFinding){NPU_OPERAND_OVERLAP, NPU_OVERLAP_ON_CARD, .site = *site,
                                      .operand = source, .address = shared.low,
                                      .length = shared.high - shared.low});
        return false;
      }
  return true;
}
