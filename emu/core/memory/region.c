#include "region.h"

#include <stdlib.h>

__extension__ typedef unsigned __int128 Lanes;

static unsigned lowest_lane(Lanes lanes) {
  return (uint64_t)lanes ? __builtin_ctzll(lanes) : 64 + __builtin_ctzll(lanes >> 64);
}

static unsigned highest_lane(Lanes lanes) {
  return lanes >> 64 ? 127 - __builtin_clzll(lanes >> 64) : 63 - __builtin_clzll(lanes);
}

// The enabled lanes from `first` up to, but without, `end`, with `first` as bit 0.
static Lanes lanes_in(const Region *region, unsigned first, unsigned end) {
  if (first >= end || first >= 128) return 0;
  Lanes lanes = ((Lanes)region->lanes[1] << 64 | region->lanes[0]) >> first;
  return end - first < 128 ? lanes & (((Lanes)1 << (end - first)) - 1) : lanes;
}

// The first stretch of enabled lanes, which must exist.
static Span first_stretch(Lanes lanes) {
  unsigned low = lowest_lane(lanes);
  Lanes gaps = ~(lanes >> low);
  return (Span){low, gaps ? low + lowest_lane(gaps) : 128};
}

bool runs_next_masked(Runs *runs, Span *run) {
  const Region *region = runs->region;
  unsigned per_run = region->length / region->lane_bytes;
  for (; runs->outer < region->outer; runs->outer++, runs->inner = 0)
    for (; runs->inner < region->inner; runs->inner++, runs->lane = 0) {
      unsigned first = runs->inner * per_run;
      Lanes lanes = lanes_in(region, first + runs->lane, first + per_run);
      if (!lanes) continue;
      Span stretch = first_stretch(lanes);
      uint64_t start = region->base + runs->outer * region->outer_stride +
                       runs->inner * region->inner_stride + runs->lane * region->lane_bytes;
      *run = (Span){start + stretch.low * region->lane_bytes,
                    start + stretch.high * region->lane_bytes};
      runs->lane += stretch.high;
      return true;
    }
  return false;
}

// The bounds of the first group. They are empty if the mask is.
static Span group_bounds(const Region *region) {
  if (!region->lane_bytes)
    return (Span){region->base,
                  region->base + (region->inner - 1) * region->inner_stride + region->length};
  Span bounds = {UINT64_MAX, 0};
  unsigned size = region->lane_bytes, per_run = region->length / size;
  for (unsigned inner = 0; inner < region->inner; inner++) {
    Lanes lanes = lanes_in(region, inner * per_run, (inner + 1) * per_run);
    if (!lanes) continue;
    uint64_t start = region->base + inner * region->inner_stride;
    bounds.low = min_u64(bounds.low, start + lowest_lane(lanes) * size);
    bounds.high = max_u64(bounds.high, start + (highest_lane(lanes) + 1) * size);
  }
  return bounds;
}

Span region_bounds(const Region *region) {
  Span group = group_bounds(region);
  return (Span){group.low, group.high + (region->outer - 1) * region->outer_stride};
}

// Of `count` copies of `first`, `stride` apart, the first that ends above `address`.
static uint64_t first_above(Span first, uint64_t stride, uint64_t count, uint64_t address) {
  if (first.high > address) return 0;
  return stride ? (address - first.high) / stride + 1 : count;
}

static bool intersect(Span a, Span b, Span *shared) {
  if (!spans_meet(a, b)) return false;
  *shared = (Span){max_u64(a.low, b.low), min_u64(a.high, b.high)};
  return true;
}

static bool lanes_meet_span(const Region *region, uint64_t shift, Span span, Span *shared) {
  unsigned size = region->lane_bytes, per_run = region->length / size;
  for (unsigned inner = 0; inner < region->inner; inner++) {
    uint64_t start = region->base + shift + inner * region->inner_stride;
    Span part;
    if (!intersect((Span){start, start + region->length}, span, &part)) continue;
    unsigned low = (part.low - start) / size, high = ceil_div_i64(part.high - start, size);
    Lanes lanes = lanes_in(region, inner * per_run + low, inner * per_run + high);
    if (!lanes) continue;
    Span stretch = first_stretch(lanes);
    Span bytes = {start + (low + stretch.low) * size, start + (low + stretch.high) * size};
    return intersect(bytes, span, shared);
  }
  return false;
}

static bool group_meets_span(const Region *region, uint64_t shift, Span span, Span *shared) {
  if (region->lane_bytes) return lanes_meet_span(region, shift, span, shared);
  Span first = {region->base + shift, region->base + shift + region->length};
  uint64_t index = first_above(first, region->inner_stride, region->inner, span.low);
  if (index >= region->inner) return false;
  shift = index * region->inner_stride;
  return intersect((Span){first.low + shift, first.high + shift}, span, shared);
}

bool region_meets_span(const Region *region, Span span, Span *shared) {
  Span group = group_bounds(region);
  uint64_t stride = region->outer_stride;
  for (uint64_t index = first_above(group, stride, region->outer, span.low);
       index < region->outer && group.low + index * stride < span.high; index++)
    if (group_meets_span(region, index * stride, span, shared)) return true;
  return false;
}

static uint64_t run_count(const Region *region) { return (uint64_t)region->inner * region->outer; }

// Tiles of one matrix: all their runs lie on the same grid, so the columns alone can part them.
static bool in_other_columns(const Region *a, const Region *b) {
  uint64_t pitch = a->inner_stride;
  if (!pitch || pitch != b->inner_stride || a->outer_stride % pitch || b->outer_stride % pitch)
    return false;
  uint64_t distance = (b->base % pitch + pitch - a->base % pitch) % pitch;
  return distance >= a->length && distance + b->length <= pitch;
}

static bool walk_meets(const Region *walked, const Region *other, Span *shared) {
  Span bounds = region_bounds(other), run;
  for (Runs runs = runs_of(walked); runs_next(&runs, &run);)
    if (spans_meet(run, bounds) && region_meets_span(other, run, shared)) return true;
  return false;
}

bool regions_meet(const Region *a, const Region *b, Span *shared) {
  if (in_other_columns(a, b)) return false;
  if (a->outer > 1 && b->outer > 1 && a->outer_stride == b->outer_stride) {
    // If any two groups meet, they still do when both move back until one is its region's first.
    Region first_of_a = *a, first_of_b = *b;
    first_of_a.outer = first_of_b.outer = 1;
    return walk_meets(&first_of_a, b, shared) || walk_meets(&first_of_b, a, shared);
  }
  bool walk_a = a->lane_bytes != b->lane_bytes ? a->lane_bytes : run_count(a) <= run_count(b);
  return walk_a ? walk_meets(a, b, shared) : walk_meets(b, a, shared);
}

bool groups_overlap(const Region *region) {
  if (region->outer == 1) return false;
  // If any two groups meet, then the first meets a later one.
  Region first = *region, later = *region;
  first.outer = 1, later.outer--, later.base += region->outer_stride;
  Span shared;
  return spans_meet(region_bounds(&first), region_bounds(&later)) &&
         walk_meets(&first, &later, &shared);
}

static void join_touching_runs(Region *region) {
  if (region->inner == 1 || region->inner_stride <= region->length) {
    region->length += (region->inner - 1) * region->inner_stride;
    region->inner = region->outer, region->inner_stride = region->outer_stride;
    region->outer = 1;
  }
}

static void simplify(Region *region) {
  if (region->outer_stride == 0) region->outer = 1;
  if (!region->lane_bytes) {
    if (region->outer > 1 && region->outer_stride < region->inner_stride)
      *region = region_grid(region->base, region->length, region->outer, region->outer_stride,
                            region->inner, region->inner_stride);
    if (region->outer_stride == region->inner * region->inner_stride &&
        run_count(region) <= UINT32_MAX)
      region->inner *= region->outer, region->outer = 1;
    join_touching_runs(region);
    join_touching_runs(region);
    if (region->inner == 1) region->inner_stride = 0;
  }
  if (region->outer == 1) region->outer_stride = 0;
}

bool footprint_grow(Footprint *footprint) {
  uint32_t capacity = footprint->capacity ? 2 * footprint->capacity : 16;
  Access *items = realloc(footprint->items, capacity * sizeof *items);
  if (items)
    footprint->items = items, footprint->capacity = capacity;
  else
    footprint->out_of_memory = true;
  return items;
}

bool access_simplify(Access *access) {
  if (access->region.lane_bytes && !group_bounds(&access->region).high) return false;
  uint64_t bytes = access->region.length * run_count(&access->region);
  simplify(&access->region);
  access->runs_overlapped = access->region.length * run_count(&access->region) != bytes;
  access->bounds = region_bounds(&access->region);
  return true;
}

void footprint_free(Footprint *footprint) { free(footprint->items); }
