// A memory or a tensor: its bytes, and what is known about them.
#pragma once

#include "../debug/history.h"
#include "../units/handler.h"

typedef struct {
  uint64_t base, size;
  uint8_t memory; // MEMORY_*
  NpuRole role;   // a core's own memory counts as a workspace
  bool owns_data;
  Paged data; // a timing-only run may have none
  // One bit a byte: whether it is defined, or in a timing-only run whether a pipe has written
  // it. Absent where nobody asks.
  Paged marks;
  Paged tags; // for the bytes that are not defined; zero stands for never written
  // A core's memory is filled with 0xFF only as far as its block reaches.
  uint64_t filled;
  bool tagged; // some tag may be set
} Space;

static inline bool space_is_writable(const Space *space) {
  return space->role != NPU_IN && space->role != NPU_CONST;
}

// The tensor in whose window an address lies; huge if it is below the first.
static inline uint64_t tensor_index(uint64_t address) {
  return ((address + (1ull << (TENSOR_SHIFT - 1))) >> TENSOR_SHIFT) - 1;
}

// The window of a core's own memory, if the result is in MEMORY_UB..MEMORY_STACK.
static inline uint64_t window_index(uint64_t address) {
  return (address + (1ull << (WINDOW_SHIFT - 1))) >> WINDOW_SHIFT;
}

// For an address that has passed the bounds check.
static inline bool is_gm(uint64_t address) { return address >> TENSOR_SHIFT; }
