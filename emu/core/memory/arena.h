// The home of all control state. Nothing in it moves or is freed before the machine, so a
// checkpoint is a copy of its chunks and pointers stay valid when one is restored.
#pragma once

#include "pool.h"

typedef struct Chunk {
  struct Chunk *next;
  size_t size, used;
  uint8_t *bytes;
} Chunk;

typedef struct {
  Chunk *first;
  Pool pool;      // the chunks, and the arrays that a checkpoint does not copy
  bool exhausted; // an allocation failed; the run ends with NPU_OUT_OF_MEMORY
} Arena;

// Zeroed and 16-byte aligned, or NULL. To reuse memory, keep a free list in the arena.
void *arena_alloc(Arena *arena, size_t size);
