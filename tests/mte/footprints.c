// Lets a test call a handler's footprint function.
#include "units/handler.h"

// `header` is the opcode, the two types, their sizes and the `given` bits. Each access becomes
// eight numbers: its mode, whether it is atomic, and its region. Returns how many there are.
uint32_t list_accesses(const Handler *handler, const int64_t *header, const int64_t *operands,
                       uint64_t (*accesses)[8], uint32_t capacity) {
  Op op = {header[0], header[1], header[2], header[3], header[4], header[5], .operands = {0}};
  memcpy(op.operands, operands, sizeof op.operands);
  Footprint footprint = {0};
  handler->footprint(&op, &footprint);
  for (uint32_t i = 0; i < footprint.count && i < capacity; i++) {
    Access access = footprint.items[i];
    Region r = access.region;
    uint64_t numbers[] = {access.mode, access.atomic,  r.base,  r.length,
                          r.inner,     r.inner_stride, r.outer, r.outer_stride};
    memcpy(accesses[i], numbers, sizeof numbers);
  }
  footprint_free(&footprint);
  return footprint.count;
}
