// Footprints: exactly the bytes that an instruction touches. One description serves the bounds
// checks, the race checks, undefined bytes, watchpoints and timing.
#pragma once

#include "../base.h"

// `outer` groups of `inner` runs of `length` bytes. Run i of group o starts at
// base + o * outer_stride + i * inner_stride. Runs may overlap, and strides may be zero.
//
// If `lane_bytes` is not zero, a group holds at most 128 lanes, numbered through its runs, and
// only those whose bit is set in `lanes` count. Use that only for a mask with holes.
typedef struct {
  uint64_t base;
  uint64_t length;
  uint32_t inner, outer;
  uint64_t inner_stride, outer_stride;
  uint64_t lanes[2];
  uint32_t lane_bytes;
} Region;

static inline Region region_grid(uint64_t base, uint64_t length, uint64_t inner,
                                 uint64_t inner_stride, uint64_t outer, uint64_t outer_stride) {
  return (Region){base, length, inner, outer, inner_stride, outer_stride, {0, 0}, 0};
}

static inline Region region_strided(uint64_t base, uint64_t length, uint64_t count,
                                    uint64_t stride) {
  return region_grid(base, length, count, stride, 1, 0);
}

static inline Region region_run(uint64_t base, uint64_t length) {
  return region_strided(base, length, 1, 0);
}

// The bytes from `low` up to, but without, `high`.
typedef struct {
  uint64_t low, high;
} Span;

static inline Span span_shifted(Span span, uint64_t by) {
  return (Span){span.low + by, span.high + by};
}

static inline bool spans_meet(Span a, Span b) { return a.low < b.high && b.low < a.high; }

// Walks the runs of a region that is not empty; a masked run comes in its enabled pieces.
//   Span run;
//   for (Runs runs = runs_of(region); runs_next(&runs, &run);) ...
typedef struct {
  const Region *region;
  uint32_t inner, outer, lane;
} Runs;

static inline Runs runs_of(const Region *region) { return (Runs){region, 0, 0, 0}; }

bool runs_next_masked(Runs *runs, Span *run);

static inline bool runs_next(Runs *runs, Span *run) {
  const Region *region = runs->region;
  if (UNLIKELY(region->lane_bytes)) return runs_next_masked(runs, run);
  if (runs->outer == region->outer) return false;
  run->low = region->base + runs->outer * region->outer_stride + runs->inner * region->inner_stride;
  run->high = run->low + region->length;
  if (++runs->inner == region->inner) runs->inner = 0, runs->outer++;
  return true;
}

// The first and last byte of a region that is not empty.
Span region_bounds(const Region *region);

// Whether the region has a byte in `span`; if so, `shared` gets one stretch of such bytes.
bool region_meets_span(const Region *region, Span span, Span *shared);

// Whether two regions have a byte in common; if so, `shared` gets one stretch of such bytes.
bool regions_meet(const Region *a, const Region *b, Span *shared);

// Whether two groups of a region without a mask have a byte in common.
bool groups_overlap(const Region *region);

typedef enum {
  ACCESS_READ = 1,
  ACCESS_WRITE = 2,
  ACCESS_UNDEFINED = 4, // with WRITE: padding, which holds no defined value afterwards
  ACCESS_OFFSETS = 8,   // with READ: a gather's offsets, which must be defined
} AccessMode;

typedef struct {
  Region region;
  Span bounds;
  uint8_t operand;      // of the address operand
  uint8_t mode;         // AccessMode bits
  uint8_t atomic;       // ATOMIC_NONE, or the operation
  uint8_t atomic_type;  // of its elements
  bool runs_overlapped; // before they were joined
} Access;

// A list that grows as needed, and is reused from one instruction to the next.
typedef struct {
  Access *items;
  uint32_t count, capacity;
  bool out_of_memory;
} Footprint;

// For footprint_add, which is inline so that the region is built where it will stay.
bool footprint_grow(Footprint *footprint);
bool access_simplify(Access *access);

// Adds a region in its simplest form: runs that touch are joined, and one with a single level
// of runs has `outer` = 1. Returns NULL, and adds nothing, if the region is empty.
ALWAYS_INLINE Access *footprint_add(Footprint *footprint, unsigned operand, unsigned mode,
                                    Region region) {
  if (!region.length || !region.inner || !region.outer) return NULL;
  if (UNLIKELY(footprint->count == footprint->capacity) && !footprint_grow(footprint)) return NULL;
  Access *access = &footprint->items[footprint->count];
  *access = (Access){region, {0, 0}, operand, mode, 0, 0, false};
  if (!access_simplify(access)) return NULL;
  footprint->count++;
  return access;
}

void footprint_free(Footprint *footprint);
