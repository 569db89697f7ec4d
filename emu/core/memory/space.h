// A memory or a tensor: its bytes, and their shadow memory (`marks` and `tags`).
#pragma once

#include "../units/handler.h"
#include "paged.h"

#include <stdatomic.h>

enum { FILL_STEP = 4096 };

typedef struct {
  uint64_t base, size;
  uint8_t memory; // MEMORY_*
  NpuRole role;   // a core's own memory counts as a workspace
  Paged data;     // a timing-only run may have none
  // The address that index 0 of `marks`, `tags` and `allocation` stands for. It is below `base` in
  // a tensor that is a view into a device's allocation.
  uint64_t shadow_base;
  Paged allocation; // all the data of that allocation, so that its views share their history
  // One bit a byte: whether it is defined, or in a timing-only run whether a pipe has written
  // it. It is absent if no check needs it.
  Paged marks;
  Paged tags;       // for the bytes that are not defined; zero stands for never written
  uint64_t defined; // all bytes below this offset are defined, so their marks need no test
  // A core's memory is filled with 0xFF only as far as its block reaches.
  uint64_t filled;
  // An output is filled a step at a time, and not where the first access overwrites a whole step.
  // These are the steps' states, or NULL once none is left.
  atomic_uchar *steps;
  bool tagged; // some tag may be set
  // The rest is for tensors.
  bool may_change;      // in its data or its shadow memory, so cores must access it in time order
  bool aliased;         // it shares bytes with another tensor, and one of the two is writable
  uint64_t alias_shift; // added to an address, gives the one that all its aliases agree on
} Space;

static inline Space space_new(uint64_t base, uint64_t size, int memory, NpuRole role) {
  return (Space){base, size, memory, role, .shadow_base = base};
}

static inline bool role_is_writable(NpuRole role) { return role != NPU_IN && role != NPU_CONST; }
static inline bool space_is_writable(const Space *space) { return role_is_writable(space->role); }

// The tensor in whose window an address lies; huge if it is below the first.
static inline uint64_t tensor_index(uint64_t address) {
  return ((address + (1ull << (TENSOR_SHIFT - 1))) >> TENSOR_SHIFT) - 1;
}

// The window of a core's own memory, if the result is in MEMORY_UB..MEMORIES - 1.
static inline uint64_t window_index(uint64_t address) {
  return (address + (1ull << (WINDOW_SHIFT - 1))) >> WINDOW_SHIFT;
}

// For an address that has passed the bounds check.
static inline bool is_gm(uint64_t address) { return address >> TENSOR_SHIFT; }

// Gives a core's memory its 0xFF bytes at least up to offset `end`.
void space_fill(Space *space, History *history, uint64_t end);

// Gives an output its 0xFF bytes around an access that is about to be made, from any thread.
void space_fill_around(Space *space, const Access *access);
void space_fill_rest(Space *space);

// Makes a core's memory as new, for the next block.
void space_reset(Space *space, History *history);

// Whether all bytes of a region are marked.
bool space_is_marked(const Space *space, const Region *region);
void space_mark(Space *space, History *history, const Access *access, bool marked);

// `index` counts from `shadow_base`.
static inline bool mark_at(const Space *space, uint64_t index) {
  return space->marks.bytes[index / 8] >> index % 8 & 1;
}

// Saves, for the debugger, the part of `array` that an access is about to change.
// One byte of the array stands for 1 << `shift` bytes of the space.
void space_touch(Space *space, Paged *array, unsigned shift, History *history,
                 const Access *access);
