// A hash table and a free list that live in the arena, for the checkers' state.
#pragma once

#include "../memory/arena.h"

// Items of one size, waiting to be used again.
typedef struct Spare {
  struct Spare *next;
} Spare;

// The item is not zeroed. NULL if memory runs out.
static inline void *spare_take(Spare **spares, Arena *arena, size_t size) {
  Spare *item = *spares;
  if (!item) return arena_alloc(arena, size);
  *spares = item->next;
  return item;
}

static inline void spare_give(Spare **spares, void *item) {
  Spare *spare = item;
  spare->next = *spares;
  *spares = spare;
}

// A member of each item in a table.
typedef struct Link {
  struct Link *next;
  uint64_t key;
} Link;

// All zeros is an empty table.
typedef struct {
  Link **buckets;
  uint32_t bits, count;
} Table;

static inline uint64_t scatter(uint64_t number) { return number * 0x9E3779B97F4A7C15; }

static inline Link **table_bucket(const Table *table, uint64_t key) {
  return &table->buckets[scatter(key) >> (64 - table->bits)];
}

static inline Link *table_find(const Table *table, uint64_t key) {
  Link *link = table->count ? *table_bucket(table, key) : NULL;
  while (link && link->key != key)
    link = link->next;
  return link;
}

// The key must be new. False if memory runs out.
bool table_add(Table *table, Arena *arena, Link *link, uint64_t key);
void table_remove(Table *table, Link *link);
