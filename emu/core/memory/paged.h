// Copy-on-write arrays for bulk state. A checkpoint copies the arena whole, but saves a page of a
// Paged array only when it is first written afterwards. debug/history.c keeps the saved pages.
#pragma once

#include "../base.h"

typedef struct History History;

typedef struct {
  uint8_t *bytes;
  size_t size;
  void *journal; // the history's own notes on this array; NULL at first
} Paged;

// Returns whether `bytes` is not NULL, so that it can take an allocator's result.
static inline bool paged_init(Paged *array, void *bytes, size_t size) {
  *array = (Paged){bytes, size, NULL};
  return bytes;
}

void history_save(History *history, Paged *array, size_t offset, size_t length);

// Call before writing part of a Paged array, from any thread. `history` is NULL unless a
// debugger has taken a checkpoint.
static inline void history_touch(History *history, Paged *array, size_t offset, size_t length) {
  if (UNLIKELY(history)) history_save(history, array, offset, length);
}

void history_free(History *history);
