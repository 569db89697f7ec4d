#include "l2.h"

#include "../memory/space.h"

// A tiled kernel reads the same regions again and again. Remembering them saves the walk over
// their lines, and never changes an answer.
typedef struct {
  uint64_t base, length, stride, bursts;
  uint64_t oldest; // the lowest stamp of its lines
  uint64_t requests, bytes;
} Recent;

enum { FEWEST_RECENT_BITS = 6, MOST_RECENT_BITS = 15, RECENT_MIN_LINES = 16 };

static bool map(Arena *arena, Paged *array, void *given, size_t size) {
  return paged_init(array, given ? given : pool_take(&arena->pool, size), size);
}

static bool init_backing(const L2 *l2, Arena *arena, Backing *backing, const NpuTensor *tensor) {
  NpuAllocation allocation =
      tensor->allocation ? *tensor->allocation : (NpuAllocation){.size = tensor->size};
  backing->offset = tensor->offset;
  size_t lines = (allocation.size >> l2->line_shift) + 1;
  return map(arena, &backing->stamps, allocation.l2_stamps, lines * sizeof(uint64_t));
}

// A launch on small tensors gets a small table, which is quicker to set up.
static uint32_t recent_bits_for(const L2 *l2, const NpuLaunch *launch) {
  uint64_t lines = 0;
  for (uint32_t i = 0; i < launch->tensor_count; i++)
    lines += launch->tensors[i].size >> l2->line_shift;
  uint32_t bits = FEWEST_RECENT_BITS;
  while (bits < MOST_RECENT_BITS && lines >> bits)
    bits++;
  return bits;
}

bool l2_init(L2 *l2, Arena *arena, const NpuChip *chip, const NpuLaunch *launch) {
  l2->line_shift = __builtin_ctz(chip->l2.line);
  l2->min_piece = chip->gm.min_piece;
  l2->capacity = chip->l2.size >> l2->line_shift;
  l2->tensors = arena_alloc(arena, (launch->tensor_count + 1) * sizeof(Backing));
  if (!l2->tensors) return false;
  NpuTensor arguments = {.size = launch->argument_count * sizeof(int64_t)};
  for (uint32_t i = 0; i <= launch->tensor_count; i++)
    if (!init_backing(l2, arena, &l2->tensors[i],
                      i < launch->tensor_count ? &launch->tensors[i] : &arguments))
      return false;
  if (!l2->capacity) return true;
  l2->recent_bits = recent_bits_for(l2, launch);
  l2->fills = max_u64(launch->l2.fills, l2->capacity); // so that a stamp of zero is too old
  l2->next_place = (l2->fills + 1) % l2->capacity;
  return map(arena, &l2->dirty, launch->l2.dirty, l2->capacity) &&
         map(arena, &l2->recent, NULL, sizeof(Recent) << l2->recent_bits);
}

static inline Backing *backing_of(const L2 *l2, const Region *region) {
  return &l2->tensors[tensor_index(region->base)];
}

// The same bytes, counted from the start of their tensor's allocation.
static inline Region in_allocation(const L2 *l2, const Region *region) {
  Region moved = *region;
  moved.base = region->base % (1ull << TENSOR_SHIFT) + backing_of(l2, region)->offset;
  return moved;
}

// The lines of an allocation that one burst touches.
typedef struct {
  uint64_t first, count;
} Lines;

// The smallest request that holds `bytes` of one line.
static inline uint64_t piece_for(const L2 *l2, uint64_t bytes) {
  return bytes <= l2->min_piece ? l2->min_piece : 2ull << (63 - __builtin_clzll(bytes - 1));
}

ALWAYS_INLINE Lines request_burst(const L2 *l2, Span burst, Requests *requests) {
  unsigned shift = l2->line_shift;
  uint64_t first = burst.low >> shift, last = (burst.high - 1) >> shift;
  requests->requests += last - first + 1;
  if (first == last)
    requests->bytes += piece_for(l2, burst.high - burst.low);
  else
    requests->bytes += piece_for(l2, ((first + 1) << shift) - burst.low) +
                       ((last - first - 1) << shift) + piece_for(l2, burst.high - (last << shift));
  return (Lines){first, last - first + 1};
}

static inline bool resident(const L2 *l2, uint64_t stamp) {
  return l2->fills - stamp < l2->capacity;
}

static inline void set_dirty(L2 *l2, History *history, uint64_t place, bool dirty) {
  history_touch(history, &l2->dirty, place, 1);
  l2->dirty.bytes[place] = dirty;
}

ALWAYS_INLINE void fill(L2 *l2, History *history, Paged *stamps, uint64_t line, bool dirty,
                        Requests *requests) {
  uint32_t place = l2->next_place;
  l2->next_place = place + 1 == l2->capacity ? 0 : place + 1;
  bool evicts_dirty = l2->dirty.bytes[place];
  requests->writes += evicts_dirty;
  requests->written_bytes += (uint64_t)evicts_dirty << l2->line_shift;
  if (evicts_dirty != dirty) set_dirty(l2, history, place, dirty);
  history_touch(history, stamps, line * sizeof(uint64_t), sizeof(uint64_t));
  ((uint64_t *)stamps->bytes)[line] = ++l2->fills;
}

// Returns the lowest stamp that the region's lines have afterwards.
static uint64_t read_lines(L2 *l2, History *history, const Region *region, Requests *requests) {
  Paged *stamps = &backing_of(l2, region)->stamps;
  const uint64_t *stamp = (const uint64_t *)stamps->bytes;
  uint64_t oldest = UINT64_MAX, line_mask = (1ull << l2->line_shift) - 1;
  Region bytes = in_allocation(l2, region);
  Span burst;
  for (Runs runs = runs_of(&bytes); runs_next(&runs, &burst);) {
    Lines lines = request_burst(l2, burst, requests);
    uint64_t end = lines.first + lines.count, misses = 0;
    uint64_t ragged_hits = (burst.low & line_mask && resident(l2, stamp[lines.first])) +
                           (burst.high & line_mask && resident(l2, stamp[end - 1]));
    for (uint64_t line = lines.first; line < end; line++) {
      if (!resident(l2, stamp[line])) fill(l2, history, stamps, line, false, requests), misses++;
      oldest = min_u64(oldest, stamp[line]);
    }
    // A burst that goes to HBM fetches the lines that it shares with its neighbours again.
    if (misses) misses = min_u64(misses + ragged_hits, lines.count);
    requests->misses += misses;
    requests->missed_bytes += misses << l2->line_shift;
  }
  return oldest;
}

void l2_read(L2 *l2, History *history, const Region *region, Requests *requests) {
  uint64_t least_lines = region->inner * ((region->length >> l2->line_shift) + 1);
  if (region->outer > 1 || least_lines < RECENT_MIN_LINES) {
    read_lines(l2, history, region, requests);
    return;
  }
  size_t index = hash_address(region->base, l2->recent_bits);
  Recent *recent = (Recent *)l2->recent.bytes + index;
  if (recent->base == region->base && recent->length == region->length &&
      recent->stride == region->inner_stride && recent->bursts == region->inner &&
      resident(l2, recent->oldest)) {
    requests->requests += recent->requests;
    requests->bytes += recent->bytes;
    return;
  }
  Requests before = *requests;
  uint64_t oldest = read_lines(l2, history, region, requests);
  history_touch(history, &l2->recent, index * sizeof(Recent), sizeof(Recent));
  *recent = (Recent){region->base,
                     region->length,
                     region->inner_stride,
                     region->inner,
                     oldest,
                     requests->requests - before.requests,
                     requests->bytes - before.bytes};
}

void l2_write(L2 *l2, History *history, const Region *region, Requests *requests) {
  Paged *stamps = &backing_of(l2, region)->stamps;
  Region bytes = in_allocation(l2, region);
  Span burst;
  for (Runs runs = runs_of(&bytes); runs_next(&runs, &burst);) {
    Lines lines = request_burst(l2, burst, requests);
    for (uint64_t line = lines.first; line < lines.first + lines.count; line++) {
      uint64_t stamp = ((const uint64_t *)stamps->bytes)[line];
      if (resident(l2, stamp))
        set_dirty(l2, history, stamp % l2->capacity, true);
      else
        fill(l2, history, stamps, line, true, requests);
    }
  }
}

void l2_bypass(const L2 *l2, const Region *region, Requests *requests) {
  Region bytes = in_allocation(l2, region);
  Span burst;
  for (Runs runs = runs_of(&bytes); runs_next(&runs, &burst);)
    request_burst(l2, burst, requests);
}
