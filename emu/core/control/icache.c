// A set-associative instruction cache that replaces the least recently used line. A miss also
// prefetches the lines that follow.
#include "control.h"

typedef struct {
  uint64_t last_use; // 0 while the way is empty
  Cycle arrives;
  uint32_t line;
} Way;

struct ICache {
  uint64_t uses, misses;
  Cycle waits;
  uint32_t sets;
  Way ways[];
};

ICache *icache_create(Arena *arena, const NpuChip *chip) {
  uint32_t sets = chip->icache.size / chip->icache.line / chip->icache.ways;
  ICache *icache = arena_alloc(arena, sizeof *icache + sets * chip->icache.ways * sizeof(Way));
  if (icache) icache->sets = sets;
  return icache;
}

// The way that holds the line, or else the one to replace.
static Way *find_way(ICache *icache, const NpuChip *chip, uint32_t line, bool *present) {
  Way *set = &icache->ways[(line & (icache->sets - 1)) * chip->icache.ways], *oldest = set;
  for (Way *way = set; way < set + chip->icache.ways; way++) {
    *present = way->last_use && way->line == line;
    if (*present) return way;
    if (way->last_use < oldest->last_use) oldest = way;
  }
  return oldest;
}

void icache_preload(ICache *icache, const NpuChip *chip, uint32_t lines) {
  bool present;
  for (uint32_t line = 0; line < min_u64(lines, icache->sets * chip->icache.ways); line++)
    *find_way(icache, chip, line, &present) = (Way){++icache->uses, 0, line};
}

Cycle icache_fetch(ICache *icache, const NpuChip *chip, uint32_t line, Cycle now) {
  bool present = false;
  Way *way = find_way(icache, chip, line, &present);
  if (present) {
    way->last_use = ++icache->uses;
    icache->waits += max_u64(now, way->arrives) - now;
    return max_u64(now, way->arrives);
  }
  icache->misses++;
  icache->waits += chip->icache.miss_cycles;
  Cycle arrives = now + chip->icache.miss_cycles;
  *way = (Way){++icache->uses, arrives, line};
  for (uint32_t ahead = 1; ahead <= chip->icache.prefetch; ahead++) {
    way = find_way(icache, chip, line + ahead, &present);
    if (!present)
      *way = (Way){++icache->uses, arrives + ahead * chip->icache.fill_cycles, line + ahead};
  }
  return arrives;
}

uint64_t icache_misses(const ICache *icache) { return icache->misses; }

Cycle icache_waits(const ICache *icache) { return icache->waits; }
