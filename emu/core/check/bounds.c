#include "bounds.h"

#include "card_limits.h"
#include "findings.h"

NpuFinding finding_with_operands(NpuKind kind, const Op *op) {
  NpuFinding finding = {kind, .given = op->given};
  memcpy(finding.operands, op->operands, ROWS[op->opcode].form_size * sizeof *op->operands);
  return finding;
}

static bool refuse(NpuFinding *fault, NpuKind kind, const Op *op, unsigned operand, Span bytes) {
  *fault = finding_with_operands(kind, op);
  fault->operand = operand, fault->address = bytes.low, fault->length = bytes.high - bytes.low;
  return false;
}

static Span address_in(const Op *op, unsigned operand) {
  return (Span){op->operands[operand], op->operands[operand]};
}

bool check_named_tensors(const Machine *machine, const Template *template, const Op *op,
                         NpuFinding *fault) {
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++)
    if (ROWS[op->opcode].memories[operand] &&
        leaves_named_tensor(machine, template->op.operands[operand], op->operands[operand]))
      return refuse(fault, NPU_OUT_OF_BOUNDS, op, operand, address_in(op, operand));
  return true;
}

bool check_addresses(const Machine *machine, Core *core, const Op *op, NpuFinding *fault) {
  const Row *row = &ROWS[op->opcode];
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++)
    if (row->memories[operand] && op->given >> operand & 1 &&
        !may_address(row, operand, space_at(machine, core, op->operands[operand])))
      return refuse(fault, NPU_WRONG_MEMORY, op, operand, address_in(op, operand));
  int operand = row->misaligned(op);
  return operand < 0 || refuse(fault, NPU_MISALIGNED, op, operand, address_in(op, operand));
}

// The bounds of all accesses through one operand.
static Span operand_bounds(const Footprint *footprint, uint32_t first, unsigned operand,
                           bool *writes) {
  Span bounds = {UINT64_MAX, 0};
  for (uint32_t index = first; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    if (access->operand != operand) continue;
    bounds.low = min_u64(bounds.low, access->bounds.low);
    bounds.high = max_u64(bounds.high, access->bounds.high);
    *writes |= (access->mode & ACCESS_WRITE) != 0;
  }
  return bounds;
}

bool check_bounds(const Machine *machine, Core *core, const Op *op, const Footprint *footprint,
                  NpuFinding *fault) {
  for (const Access *access = footprint->items; access < footprint->items + footprint->count;
       access++) {
    const Space *space = space_at(machine, core, op->operands[access->operand]);
    bool writes = access->mode & ACCESS_WRITE, forbidden = writes && !space_is_writable(space);
    if (LIKELY(!forbidden && space_holds(space, access->bounds))) continue;
    Span bounds = operand_bounds(footprint, 0, access->operand, &writes);
    refuse(fault, forbidden ? NPU_READ_ONLY : NPU_OUT_OF_BOUNDS, op, access->operand, bounds);
    fault->writes = writes;
    return false;
  }
  return true;
}

static Span buffer_span(const Machine *machine, uint32_t index) {
  NpuBuffer buffer = machine->launch.buffers[index];
  return (Span){buffer.address, buffer.address + buffer.size};
}

static bool holds(Span outer, Span inner) {
  return inner.low >= outer.low && inner.high <= outer.high;
}

// The buffer that `bytes` overrun, or NO_BUFFER; then `safe` is as check_buffer returns it.
static int32_t find_overrun(const Machine *machine, int32_t named, Span bytes, Span *safe) {
  if (named != NO_BUFFER) {
    *safe = buffer_span(machine, named);
    return holds(*safe, bytes) ? NO_BUFFER : named;
  }
  int32_t started_in = NO_BUFFER;
  Span gap = {0, UINT64_MAX};
  for (uint32_t index = 0; index < machine->launch.buffer_count; index++) {
    *safe = buffer_span(machine, index);
    if (holds(*safe, bytes)) return NO_BUFFER;
    if (safe->high <= bytes.low)
      gap.low = max_u64(gap.low, safe->high);
    else if (safe->low > bytes.low)
      gap.high = min_u64(gap.high, safe->low);
    else
      started_in = index;
  }
  *safe = (Span){gap.low, max_u64(gap.high, bytes.high)};
  return started_in;
}

Span check_buffer(Machine *machine, int32_t named, NpuFinding finding) {
  Span bytes = {finding.address, finding.address + finding.length}, safe;
  int32_t buffer = find_overrun(machine, named, bytes, &safe);
  if (buffer == NO_BUFFER) return safe;
  finding.buffer = buffer;
  report(machine, &finding);
  return bytes;
}

bool check_buffers(Machine *machine, const NpuSite *site, const Template *template,
                   const Footprint *footprint, uint32_t first) {
  unsigned seen = 0;
  bool fits = true;
  for (uint32_t index = first; index < footprint->count; index++) {
    unsigned operand = footprint->items[index].operand;
    int32_t named = template->buffers[operand];
    if (seen >> operand & 1 || (named == NO_BUFFER && is_gm(footprint->items[index].bounds.low)))
      continue;
    seen |= 1 << operand;
    bool writes = false;
    Span bytes = operand_bounds(footprint, index, operand, &writes), safe;
    if (LIKELY(find_overrun(machine, named, bytes, &safe) == NO_BUFFER)) continue;
    fits = false;
    check_buffer(machine, named,
                 (NpuFinding){NPU_BUFFER_OVERRUN, .site = *site, .operand = operand,
                              .writes = writes, .address = bytes.low,
                              .length = bytes.high - bytes.low});
  }
  return fits;
}

static bool a_read_meets_a_write(const Footprint *footprint) {
  const Access *end = footprint->items + footprint->count;
  for (const Access *write = footprint->items; write < end; write++)
    for (const Access *read = footprint->items; write->mode & ACCESS_WRITE && read < end; read++)
      if (read->mode & ACCESS_READ && spans_meet(read->bounds, write->bounds)) return true;
  return false;
}

bool check_overlap(Machine *machine, const NpuSite *site, const Op *op, const Operands *data,
                   const Footprint *footprint) {
  const Handler *handler = ROWS[op->opcode].handler;
  Overlap overlap;
  if (!a_read_meets_a_write(footprint)) return true;
  if (!handler->overlaps || !handler->overlaps(op, data, &overlap))
    return check_in_place(machine, site, op, footprint);
  NpuFinding finding = finding_with_operands(NPU_OPERAND_OVERLAP, op);
  finding.reason = overlap.reason, finding.site = *site, finding.operand = overlap.source_operand;
  finding.address = overlap.shared.low, finding.length = overlap.shared.high - overlap.shared.low;
  report(machine, &finding);
  return false;
}
