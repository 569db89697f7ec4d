// Events are kept up to a limit. Of the later ones, only how busy they made each pipe is kept, in
// buckets that double in width whenever the run outgrows them.
#include "profiler.h"

#include <stdlib.h>

static void widen_buckets(Timeline *timeline) {
  for (uint32_t track = 0; track < timeline->tracks; track++) {
    uint64_t *buckets = &timeline->buckets[(size_t)track * NPU_BUCKETS];
    for (unsigned index = 0; index < NPU_BUCKETS; index++)
      buckets[index] = index < NPU_BUCKETS / 2 ? buckets[2 * index] + buckets[2 * index + 1] : 0;
  }
  timeline->bucket_shift++;
}

static void summarise(Timeline *timeline, uint32_t track, Cycle start, Cycle end) {
  while (end >> timeline->bucket_shift >= NPU_BUCKETS)
    widen_buckets(timeline);
  unsigned shift = timeline->bucket_shift;
  for (Cycle next; start < end; start = next) {
    next = min_u64(end, ((start >> shift) + 1) << shift);
    timeline->buckets[(size_t)track * NPU_BUCKETS + (start >> shift)] += next - start;
  }
}

static bool grow(Timeline *timeline) {
  uint32_t capacity = min_u64(2ull * timeline->capacity + 4096, timeline->limit);
  NpuEvent *events = realloc(timeline->events, capacity * sizeof *events);
  if (events) {
    timeline->events = events;
    timeline->capacity = capacity;
  }
  return events;
}

StepId timeline_add(Profiler *profiler, const Core *core, Interval interval, Cycle start,
                    StepId after) {
  Timeline *timeline = &profiler->timeline;
  if (!timeline->limit) return after;
  if (timeline->count == timeline->limit) {
    timeline->dropped++;
    if (interval.cause < NPU_FOR_FLAG)
      summarise(timeline, core->index * PIPES + interval.pipe, start, interval.end);
    return after;
  }
  if (timeline->count == timeline->capacity && !grow(timeline)) {
    profiler->out_of_memory = true;
    return after;
  }
  Trail *trail = &profiler->trail;
  timeline->events[timeline->count++] = (NpuEvent){.start = start,
                                                   .issued = start,
                                                   .end = interval.end,
                                                   .pc = profiler->code->insns[interval.insn].pc,
                                                   .detail = interval.detail,
                                                   .block = core->block,
                                                   .after = trail->steps[after].event,
                                                   .core = core->index,
                                                   .pipe = interval.pipe,
                                                   .cause = interval.cause};
  StepId step = trail_add(trail, after, interval.insn * NPU_CAUSES + interval.cause, 0);
  trail->steps[step].event = timeline->count;
  return step;
}

NpuEvent *timeline_newest(Profiler *profiler) {
  Timeline *timeline = &profiler->timeline;
  bool recorded = timeline->count && !timeline->dropped;
  return recorded ? &timeline->events[timeline->count - 1] : NULL;
}
