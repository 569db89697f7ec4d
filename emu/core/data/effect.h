// One completed instruction, and how it is applied to the data.
#pragma once

#include "../machine.h"

typedef struct Effect {
  struct Effect *next; // of the same core
  Op op;
  NpuSite site;
  uint32_t access_count;
  bool in_writable_gm;
  Tag scalar_tag; // see Entry
  Access accesses[];
} Effect;

static inline size_t size_of_effect(uint32_t access_count) {
  return sizeof(Effect) + access_count * sizeof(Access);
}

static inline Space *space_of(const Machine *machine, Core *core, const Access *access) {
  return space_at(machine, core, access->bounds.low);
}

// Where the address operands point in the data, or in the tags.
ALWAYS_INLINE Operands locate(const Machine *machine, Core *core, const Op *op, bool in_tags,
                              HostThread *host) {
  Operands operands = {.host = host, .results = &core->results};
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++) {
    if (!ROWS[op->opcode].memories[operand] || !(op->given >> operand & 1)) continue;
    const Space *space = space_at(machine, core, op->operands[operand]);
    uintptr_t address_zero = in_tags ? (uintptr_t)space->tags.bytes - space->shadow_base
                                     : (uintptr_t)space->data.bytes - space->base;
    operands.at[operand] = (uint8_t *)(address_zero + op->operands[operand]);
  }
  return operands;
}
