// The critical path, found on the way forward.
//
// Every event that a later wait can depend on is a *step*, which points to the step that decided
// its time. Walking back from the run's last step gives the critical path. To keep memory
// bounded, steps that no root leads to are dropped, and each stretch without a fork is folded into
// one step for each instruction and cause. That loses their order, but not a cycle.
#pragma once

#include "../base.h"

typedef uint32_t StepId; // 0 is the launch

typedef struct {
  Cycle end, cycles;
  uint64_t crossings;
  StepId parent;
  uint32_t key;   // instruction * NPU_CAUSES + cause
  uint32_t event; // the latest in the timeline on the way here, plus one
} Step;

typedef struct {
  Step *steps;
  uint32_t count, capacity;
  StepId *roots; // the only ids that stay valid across trail_make_room
  size_t root_count;
  StepId *folded; // scratch, by key
} Trail;

enum { TRAIL_ROOM = 32 };

// Each is false if memory runs out.
bool trail_init(Trail *trail, size_t roots, size_t keys);
bool trail_fold(Trail *trail);
void trail_free(Trail *trail);

// Allows TRAIL_ROOM more steps.
static inline bool trail_make_room(Trail *trail) {
  return LIKELY(trail->count + TRAIL_ROOM <= trail->capacity) || trail_fold(trail);
}

// A new step from `parent` up to `end`, or of no length if that is earlier.
static inline StepId trail_add(Trail *trail, StepId parent, uint32_t key, Cycle end) {
  const Step *from = &trail->steps[parent];
  end = max_u64(end, from->end);
  trail->steps[trail->count] = (Step){end, end - from->end, 0, parent, key, from->event};
  return trail->count++;
}

static inline Cycle trail_end(const Trail *trail, StepId step) { return trail->steps[step].end; }

// A tie goes to the first.
static inline StepId trail_later(const Trail *trail, StepId first, StepId second) {
  return trail_end(trail, second) > trail_end(trail, first) ? second : first;
}
