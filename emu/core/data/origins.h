// The table that says what each tag in shadow memory stands for.
#pragma once

#include "../machine.h"
#include "../npu_replay.h"

// FRESH is a byte that nothing has written, on its way to the instruction that reads it first.
// UNKNOWN stands in once the table is full.
enum { TAG_UNKNOWN = 254, TAG_FRESH = 255 };

// It only grows, so going back to a checkpoint can leave it alone.
struct Origins {
  unsigned count;
  NpuOrigin by_tag[256];
};

struct TagTable {
  Machine *machine;
  uint32_t pc; // of the instruction at work
};

Origins *origins_create(void);

// Any thread may call it.
Tag tag_for(Machine *machine, NpuOrigin origin);

static inline NpuOrigin origin_of(const Machine *machine, Tag tag) {
  return machine->origins->by_tag[tag];
}

static inline bool same_origin(NpuOrigin a, NpuOrigin b) {
  return a.pc == b.pc && a.cause == b.cause && a.parent == b.parent && a.bits == b.bits;
}
