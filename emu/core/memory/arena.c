#include "arena.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 1 << 20 };

void *pages_map(size_t size) {
  int flags = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE;
  void *pages = mmap(NULL, size + !size, PROT_READ | PROT_WRITE, flags, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void pages_unmap(void *pages, size_t size) {
  if (pages) munmap(pages, size + !size);
}

static Chunk *new_chunk(size_t size) {
  Chunk *chunk = calloc(1, sizeof *chunk);
  if (!chunk) return NULL;
  chunk->size = size;
  chunk->bytes = malloc(size);
  if (chunk->bytes) return chunk;
  free(chunk);
  return NULL;
}

void *arena_alloc(Arena *arena, size_t size) {
  size = align_up_i64(size, 16);
  Chunk **link = &arena->first;
  size_t total = 0;
  for (; *link && (*link)->size - (*link)->used < size; link = &(*link)->next)
    total += (*link)->size;
  // Growing with the total keeps the list short.
  if (!*link) *link = new_chunk(max_u64(size, CHUNK_BYTES + total / 2));
  Chunk *chunk = *link;
  if (!chunk) {
    arena->exhausted = true;
    return NULL;
  }
  chunk->used += size;
  return memset(chunk->bytes + chunk->used - size, 0, size);
}

void arena_free(Arena *arena) {
  for (Chunk *chunk = arena->first, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk->bytes);
    free(chunk);
  }
}
