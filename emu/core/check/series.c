#include "series.h"

bool series_append(Series *series, const Series *more) {
  const NpuSite *first = &series->site, *next = &more->site;
  uint32_t count = series->count;
  bool in_one_tick = (count == 1 || (!series->tick_step && !series->order_step)) &&
                     !more->tick_step && !more->order_step && series->tick == more->tick &&
                     first->order == next->order;
  bool in_step = (count == 1 || (series->step == more->step && series->pass_step == 1)) &&
                 more->pass_step == 1 && next->pass == first->pass + count &&
                 more->shape.base == series->shape.base + (uint64_t)more->step * count;
  if (!in_one_tick || !in_step || first->core != next->core || first->block != next->block ||
      !same_shape(&series->shape, &more->shape) || more->count > UINT32_MAX - count)
    return false;
  series->step = more->step, series->pass_step = 1;
  series->count += more->count, series->last_cycle = more->last_cycle;
  return true;
}

Series series_member(const Series *series, uint32_t member) {
  Series one = {series->shape, series->bounds,
                series->site,  series_tick(series, member),
                .count = 1,    .replaced = series->replaced};
  uint64_t shift = (uint64_t)series->step * member;
  one.shape.base += shift, one.bounds.low += shift, one.bounds.high += shift;
  one.site.pass += member * series->pass_step;
  one.site.order += member * series->order_step;
  if (member)
    one.site.cycle += (series->last_cycle - one.site.cycle) / (series->count - 1) * member;
  one.last_cycle = one.site.cycle;
  return one;
}

NpuSite series_first_site(const Series *member, uint64_t order, uint32_t tick) {
  const Replaced *replaced = &member->replaced;
  NpuSite site = member->site;
  if (!replaced->order_step || !replaced->tick_step) return site;
  uint64_t back = min_u64(replaced->count, (site.order - order - 1) / replaced->order_step);
  back = min_u64(back, (member->tick - tick - 1) / replaced->tick_step);
  site.pass -= back * replaced->pass_step, site.order -= back * replaced->order_step;
  site.cycle -= min_u64(back * replaced->cycle_step, site.cycle);
  return site;
}

int series_compare(const Series *a, const Series *b) {
#define DECIDE_BY(field)                                                                           \
  if (a->field != b->field) return a->field < b->field ? -1 : 1
  DECIDE_BY(shape.base);
  DECIDE_BY(count);
  DECIDE_BY(step);
  DECIDE_BY(shape.length);
  DECIDE_BY(shape.inner);
  DECIDE_BY(shape.inner_stride);
  DECIDE_BY(shape.outer);
  DECIDE_BY(shape.outer_stride);
  DECIDE_BY(shape.lane_bytes);
  DECIDE_BY(shape.lanes[0]);
  DECIDE_BY(shape.lanes[1]);
#undef DECIDE_BY
  return 0;
}

uint64_t series_pitch(const Series *series) {
  const Region *shape = &series->shape;
  if (shape->inner > 1 && shape->inner_stride > shape->length) return shape->inner_stride;
  return series_stride(series) > shape->length ? series_stride(series) : 0;
}

// Of `count` copies of a region, `stride` apart, the lowest of which starts at `base`.
static Span columns(const Region *shape, uint64_t base, uint64_t count, uint64_t stride,
                    uint64_t pitch) {
  if (!pitch) return (Span){0, 1};
  uint64_t low = base % pitch;
  uint64_t high = low + shape->length + (count - 1) * (stride % pitch) +
                  (shape->inner - 1) * (shape->inner_stride % pitch) +
                  (shape->outer - 1) * (shape->outer_stride % pitch);
  return high <= pitch ? (Span){low, high} : (Span){0, pitch};
}

Span series_columns(const Series *series, uint64_t pitch) {
  uint64_t lowest = series->shape.base - (series->bounds.low - series_bounds(series).low);
  return columns(&series->shape, lowest, series->count, series_stride(series), pitch);
}

Span region_columns(const Region *region, uint64_t pitch) {
  return columns(region, region->base, 1, 0, pitch);
}

void series_near(const Series *series, Span span, uint32_t *first, uint32_t *end) {
  *first = *end = 0;
  if (!spans_meet(series_bounds(series), span)) return;
  *end = series->count;
  if (series->count == 1) return;
  // Member k meets the span if its distance from the first, k * stride, is between these.
  int64_t above = (int64_t)(span.low - series->bounds.high);
  int64_t below = (int64_t)(span.high - series->bounds.low);
  if (series->step < 0) {
    int64_t mirrored = -below;
    below = -above, above = mirrored;
  }
  int64_t stride = (int64_t)series_stride(series);
  *first = above < 0 ? 0 : above / stride + 1;
  *end = min_i64(series->count, ceil_div_i64(below, stride));
}
