#include "needed.h"

static Span needed_span(const Machine *machine, uint32_t index) {
  const NpuBuffer *range = &machine->launch.needed[index];
  return (Span){range->address, range->address + range->size};
}

static bool meets_needed(const Machine *machine, Span bytes) {
  for (uint32_t index = 0; index < machine->launch.needed_count; index++)
    if (spans_meet(bytes, needed_span(machine, index))) return true;
  return false;
}

bool writes_needed(const Machine *machine, const Op *op, const Footprint *footprint) {
  if (op_row(op)->results && needs_results(machine)) return true;
  // Where the data decides how much is written, the footprint does not show it yet.
  const Handler *handler = op_row(op)->handler;
  if (op->indirect && handler->longest_output &&
      meets_needed(machine, (Span){op->operands[0], op->operands[0] + handler->longest_output(op)}))
    return true;
  for (uint32_t item = 0; item < footprint->count; item++) {
    const Access *access = &footprint->items[item];
    if (access->mode & ACCESS_WRITE && meets_needed(machine, access->bounds)) return true;
  }
  return false;
}

static bool has_right_data(const Machine *machine, Span bytes) {
  if (is_gm(bytes.low)) {
    const Space *tensor = &machine->tensors[tensor_index(bytes.low)];
    if (!space_is_writable(tensor)) return tensor->data.bytes;
  }
  for (uint32_t index = 0; index < machine->launch.needed_count; index++) {
    Span needed = needed_span(machine, index);
    if (needed.low <= bytes.low && bytes.high <= needed.high) return true;
  }
  return false;
}

const Access *first_skipped_read(const Machine *machine, const Footprint *footprint) {
  for (uint32_t item = 0; item < footprint->count; item++) {
    const Access *access = &footprint->items[item];
    if (access->mode & ACCESS_READ && !has_right_data(machine, access->bounds)) return access;
  }
  return NULL;
}
