// Lets a test call a handler's footprint function.
#include "units/handler.h"

// `header` is the opcode, the variant and the `given` bits. Each access becomes eight numbers: its
// mode, whether it is atomic, and its region. Returns how many there are, or -1 for bad operands.
int list_accesses(const int64_t *header, const int64_t *operands, uint64_t (*accesses)[8],
                  uint32_t capacity) {
  const Row *row = &ROWS[header[0]];
  Op op = op_with_types(header[0], row->variants[header[1]][0], row->variants[header[1]][1]);
  op.given = header[2];
  memcpy(op.operands, operands, sizeof op.operands);
  if (!row->complete(&op)) return -1;
  Footprint footprint = {0};
  row->handler->footprint(&op, &footprint);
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
