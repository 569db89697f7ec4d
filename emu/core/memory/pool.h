// Zeroed memory that lasts as long as the machine, and costs nothing until it is touched.
#pragma once

#include "../base.h"

typedef struct {
  struct Mapping *mappings;
  uint8_t *next; // in the mapping that small arrays share
  size_t left, shared_bytes;
  uint8_t *next_sparse; // the same for sparse arrays, since each mapping costs two system calls
  size_t sparse_left;
} Pool;

// Both are 64-byte aligned, or NULL. The first is on the host's huge pages where it has them,
// because faulting in a small page costs more than the work that is then done on it.
void *pool_take(Pool *pool, size_t size);
void *pool_take_sparse(Pool *pool, size_t size);

void pool_release(Pool *pool);
