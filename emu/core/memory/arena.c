#include "arena.h"

enum { CHUNK_BYTES = 1 << 19 };

static Chunk *new_chunk(Pool *pool, size_t size) {
  Chunk *chunk = pool_take(pool, sizeof *chunk);
  if (!chunk) return NULL;
  *chunk = (Chunk){.size = size, .bytes = pool_take(pool, size)};
  return chunk->bytes ? chunk : NULL;
}

void *arena_alloc(Arena *arena, size_t size) {
  size = align_up_i64(size, 16);
  Chunk **link = &arena->first;
  size_t total = 0;
  for (; *link && (*link)->size - (*link)->used < size; link = &(*link)->next)
    total += (*link)->size;
  // Growing with the total keeps the list short.
  if (!*link) *link = new_chunk(&arena->pool, max_u64(size, CHUNK_BYTES + total / 2));
  Chunk *chunk = *link;
  if (!chunk) {
    arena->exhausted = true;
    return NULL;
  }
  chunk->used += size;
  return memset(chunk->bytes + chunk->used - size, 0, size);
}
