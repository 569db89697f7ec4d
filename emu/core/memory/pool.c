#include "pool.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)(bytes), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)0)
#endif

enum {
  LINE = 64,
  HUGE_PAGE = 2 << 20,
  SHARED_MAPPING = 8 * HUGE_PAGE,
  // Past this, small arrays go on small pages: a chip may have many memories that are barely used.
  MOST_SHARED = 4 * SHARED_MAPPING,
};

typedef struct Mapping {
  struct Mapping *next;
  uint8_t *bytes;
  size_t size;
} Mapping;

static uint8_t *map(Pool *pool, size_t size) {
  Mapping *mapping = malloc(sizeof *mapping);
  if (!mapping) return NULL;
  void *bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) {
    free(mapping);
    return NULL;
  }
  *mapping = (Mapping){pool->mappings, bytes, size};
  pool->mappings = mapping;
  return bytes;
}

static uint8_t *map_huge(Pool *pool, size_t size) {
  uint8_t *bytes = map(pool, size + HUGE_PAGE);
  if (!bytes) return NULL;
  bytes += -(uintptr_t)bytes % HUGE_PAGE;
#ifdef MADV_HUGEPAGE
  madvise(bytes, size, MADV_HUGEPAGE);
#endif
  return bytes;
}

static uint8_t *take_shared(Pool *pool, size_t size) {
  if (size > pool->left) {
    uint8_t *bytes = pool->shared_bytes < MOST_SHARED ? map_huge(pool, SHARED_MAPPING)
                                                      : map(pool, SHARED_MAPPING);
    if (!bytes) return NULL;
    pool->next = bytes, pool->left = SHARED_MAPPING, pool->shared_bytes += SHARED_MAPPING;
  }
  pool->next += size, pool->left -= size;
  return pool->next - size;
}

// The gap after an array lets a sanitizer see an access past its end.
static size_t with_gap(size_t size) { return align_up_i64(size, LINE) + 4 * LINE; }

static void *guarded(uint8_t *bytes, size_t size) {
  if (bytes) ASAN_POISON_MEMORY_REGION(bytes + size, with_gap(size) - size);
  return bytes;
}

void *pool_take(Pool *pool, size_t size) {
  return guarded((size < 2 * HUGE_PAGE ? take_shared : map_huge)(pool, with_gap(size)), size);
}

static uint8_t *take_sparse(Pool *pool, size_t size) {
  if (size > SHARED_MAPPING / 4) return map(pool, size);
  if (size > pool->sparse_left) {
    uint8_t *bytes = map(pool, SHARED_MAPPING);
    if (!bytes) return NULL;
#ifdef MADV_NOHUGEPAGE
    madvise(bytes, SHARED_MAPPING, MADV_NOHUGEPAGE);
#endif
    pool->next_sparse = bytes, pool->sparse_left = SHARED_MAPPING;
  }
  pool->next_sparse += size, pool->sparse_left -= size;
  return pool->next_sparse - size;
}

void *pool_take_sparse(Pool *pool, size_t size) {
  return guarded(take_sparse(pool, with_gap(size)), size);
}

void pool_release(Pool *pool) {
  for (Mapping *mapping = pool->mappings, *next; mapping; mapping = next) {
    next = mapping->next;
    ASAN_UNPOISON_MEMORY_REGION(mapping->bytes, mapping->size);
    munmap(mapping->bytes, mapping->size);
    free(mapping);
  }
}
