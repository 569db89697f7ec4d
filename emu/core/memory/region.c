#include "region.h"

#include <stdlib.h>

static bool lane_is_on(const Region *region, unsigned lane) {
  return lane < 128 && region->lanes[lane / 64] >> lane % 64 & 1;
}

bool runs_next_masked(Runs *runs, Span *run) {
  const Region *region = runs->region;
  unsigned per_run = region->length / region->lane_bytes, lanes = per_run * region->inner;
  for (; runs->outer < region->outer; runs->outer++, runs->lane = 0) {
    while (runs->lane < lanes && !lane_is_on(region, runs->lane))
      runs->lane++;
    if (runs->lane == lanes) continue;
    unsigned first = runs->lane;
    do
      runs->lane++;
    while (runs->lane % per_run && lane_is_on(region, runs->lane));
    run->low = region->base + runs->outer * region->outer_stride +
               first / per_run * region->inner_stride + first % per_run * region->lane_bytes;
    run->high = run->low + (runs->lane - first) * region->lane_bytes;
    return true;
  }
  return false;
}

// The bounds of the first group. They are empty if the mask is.
static Span group_bounds(const Region *region) {
  if (!region->lane_bytes)
    return (Span){region->base,
                  region->base + (region->inner - 1) * region->inner_stride + region->length};
  Span bounds = {UINT64_MAX, 0}, run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run) && runs.outer == 0;)
    bounds = (Span){min_u64(bounds.low, run.low), max_u64(bounds.high, run.high)};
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

static bool group_meets_span(const Region *region, uint64_t shift, Span span, Span *shared) {
  if (region->lane_bytes) {
    Span run;
    for (Runs runs = runs_of(region); runs_next(&runs, &run) && runs.outer == 0;)
      if (intersect((Span){run.low + shift, run.high + shift}, span, shared)) return true;
    return false;
  }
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

bool regions_meet(const Region *a, const Region *b, Span *shared) {
  if (in_other_columns(a, b)) return false;
  bool walk_a = a->lane_bytes != b->lane_bytes ? a->lane_bytes : run_count(a) <= run_count(b);
  const Region *walked = walk_a ? a : b, *other = walk_a ? b : a;
  Span bounds = region_bounds(other), run;
  for (Runs runs = runs_of(walked); runs_next(&runs, &run);)
    if (spans_meet(run, bounds) && region_meets_span(other, run, shared)) return true;
  return false;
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

static bool grow(Footprint *footprint) {
  uint32_t capacity = footprint->capacity ? 2 * footprint->capacity : 16;
  Access *items = realloc(footprint->items, capacity * sizeof *items);
  if (items)
    footprint->items = items, footprint->capacity = capacity;
  else
    footprint->out_of_memory = true;
  return items;
}

Access *footprint_add(Footprint *footprint, unsigned slot, unsigned mode, Region region) {
  if (!region.length || !region.inner || !region.outer) return NULL;
  if (region.lane_bytes && !group_bounds(&region).high) return NULL;
  if (footprint->count == footprint->capacity && !grow(footprint)) return NULL;
  simplify(&region);
  Access *access = &footprint->items[footprint->count++];
  *access = (Access){region, region_bounds(&region), slot, mode, 0, 0};
  return access;
}

void footprint_free(Footprint *footprint) { free(footprint->items); }
