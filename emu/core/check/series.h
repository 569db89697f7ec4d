// A series: successive accesses of one operand of one instruction that have the same shape and
// move on by constant steps. A loop that streams through memory is one series, however long.
#pragma once

#include "check.h"
#include "tree.h"

// Earlier passes over the same bytes, which a series has replaced: the last `count` of them lie
// evenly spaced before it.
typedef struct {
  uint32_t count, tick_step, pass_step;
  uint64_t order_step;
  Cycle cycle_step; // of the latest
} Replaced;

typedef struct {
  Region shape; // of the first member
  Span bounds;  // of the first member
  NpuSite site; // of the first member
  uint32_t tick, count;
  int64_t step; // in bytes; not zero if there are several members
  uint32_t tick_step, pass_step;
  uint64_t order_step;
  Cycle last_cycle;
  Replaced replaced;
} Series;

static inline void series_start(Series *series, const Actor *actor, const Access *access) {
  *series = (Series){access->region, access->bounds, actor->site,
                     actor->tick,    .count = 1,     .last_cycle = actor->site.cycle};
}

static inline uint32_t series_tick(const Series *series, uint32_t member) {
  return series->tick + member * series->tick_step;
}

static inline uint64_t series_stride(const Series *series) {
  return series->step < 0 ? -(uint64_t)series->step : (uint64_t)series->step;
}

static inline Span series_bounds(const Series *series) {
  uint64_t shift = (uint64_t)series->step * (series->count - 1);
  return span_union(series->bounds,
                    (Span){series->bounds.low + shift, series->bounds.high + shift});
}

static inline bool same_shape(const Region *a, const Region *b) {
  return a->length == b->length && a->inner == b->inner && a->outer == b->outer &&
         a->inner_stride == b->inner_stride && a->outer_stride == b->outer_stride &&
         a->lane_bytes == b->lane_bytes && a->lanes[0] == b->lanes[0] && a->lanes[1] == b->lanes[1];
}

// What a later pass over the same bytes has replaced, once it replaces `series`.
static inline Replaced replacing(const Series *series, const NpuSite *site, uint32_t tick) {
  const Replaced *old = &series->replaced;
  Replaced now = {1, tick - series->tick, site->pass - series->site.pass,
                  site->order - series->site.order, site->cycle - series->site.cycle};
  if (now.tick_step == old->tick_step && now.pass_step == old->pass_step &&
      now.order_step == old->order_step)
    now.count += old->count;
  return now;
}

// Takes the access into the series if it is the next member, or repeats the only one.
static inline bool series_absorb(Series *series, const Actor *actor, const Access *access) {
  if (!same_shape(&series->shape, &access->region)) return false;
  uint64_t shift = access->region.base - series->shape.base;
  uint64_t orders = actor->site.order - series->site.order;
  uint32_t passes = actor->site.pass - series->site.pass, count = series->count;
  if (count > 1) {
    if (shift != (uint64_t)series->step * count || actor->tick != series_tick(series, count) ||
        orders != series->order_step * count || passes != series->pass_step * count ||
        count == UINT32_MAX)
      return false;
    series->count++;
  } else if (shift) {
    series->step = (int64_t)shift, series->tick_step = actor->tick - series->tick;
    series->order_step = orders, series->pass_step = passes;
    series->count++;
  } else {
    series->replaced = replacing(series, &actor->site, actor->tick);
    series->site = actor->site, series->tick = actor->tick;
  }
  series->last_cycle = actor->site.cycle;
  return true;
}

// Joins two pieces of one scalar loop, which the scheduler cuts wherever a core's turn ends.
bool series_append(Series *series, const Series *more);

// One member, as a series of its own. Its cycle is interpolated.
Series series_member(const Series *series, uint32_t member);

// Where a member first ran, as far as is known, after `order` and with a tick above `tick`.
NpuSite series_first_site(const Series *member, uint64_t order, uint32_t tick);

// A total order, in which two series are equal only if they touch the same bytes.
int series_compare(const Series *a, const Series *b);

// The distance at which the series' bytes recur, with gaps between them; zero if there is none.
uint64_t series_pitch(const Series *series);

// Bounds on the addresses modulo `pitch`. Tiles of one matrix, and blocks that take turns along a
// tensor, have bounds that overlap but columns that do not.
Span series_columns(const Series *series, uint64_t pitch);
Span region_columns(const Region *region, uint64_t pitch);

// The members from `*first` up to, but without, `*end` have bounds that meet `span`.
void series_near(const Series *series, Span span, uint32_t *first, uint32_t *end);
