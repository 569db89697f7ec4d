// One completed instruction, and how it is applied to the data.
#pragma once

#include "../machine.h"

typedef struct Effect {
  struct Effect *next; // of the same core
  Op op;
  NpuSite site;
  uint32_t access_count;
  bool in_writable_gm;
  Access accesses[];
} Effect;

static inline size_t size_of_effect(uint32_t access_count) {
  return sizeof(Effect) + access_count * sizeof(Access);
}

static inline Space *space_of(const Machine *machine, Core *core, const Access *access) {
  return space_at(machine, core, access->bounds.low);
}

// Where the address operands point in the data, or in the tags.
static inline Operands locate(const Machine *machine, Core *core, const Op *op, bool in_tags,
                              Workbench *bench) {
  Operands operands = {.bench = bench};
  for (unsigned slot = 0; slot < MAX_ADDRESSES; slot++) {
    if (!ROWS[op->opcode].memories[slot] || !(op->given >> slot & 1)) continue;
    const Space *space = space_at(machine, core, op->slots[slot]);
    uintptr_t bytes = (uintptr_t)(in_tags ? space->tags.bytes : space->data.bytes);
    operands.at[slot] = (uint8_t *)(bytes + (op->slots[slot] - space->base));
  }
  return operands;
}
