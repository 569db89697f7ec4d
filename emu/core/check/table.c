#include "table.h"

enum { FIRST_BITS = 6 };

static void hang(Table *table, Link *link) {
  Link **bucket = table_bucket(table, link->key);
  link->next = *bucket;
  *bucket = link;
}

// The old buckets stay behind in the arena; together they are smaller than the new ones.
static bool grow(Table *table, Arena *arena) {
  Table old = *table;
  uint32_t bits = old.bits ? old.bits + 1 : FIRST_BITS;
  Link **buckets = arena_alloc(arena, sizeof *buckets << bits);
  if (!buckets) return false;
  table->buckets = buckets, table->bits = bits;
  for (size_t index = 0; old.buckets && index < (size_t)1 << old.bits; index++)
    for (Link *link = old.buckets[index], *next; link; link = next) {
      next = link->next;
      hang(table, link);
    }
  return true;
}

bool table_add(Table *table, Arena *arena, Link *link, uint64_t key) {
  if (2 * (uint64_t)table->count + 1 >= (uint64_t)1 << table->bits && !grow(table, arena))
    return false;
  link->key = key;
  hang(table, link);
  table->count++;
  return true;
}

void table_remove(Table *table, Link *link) {
  Link **place = table_bucket(table, link->key);
  while (*place != link)
    place = &(*place)->next;
  *place = link->next;
  table->count--;
}
