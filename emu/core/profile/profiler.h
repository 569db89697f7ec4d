// How the parts of profile/ call each other.
//
// Three things are recorded as the run goes: what each pipe's cycles were spent on, summed by
// instruction and by cause; the trail, which yields the critical path; and, if asked, a timeline.
#pragma once

#include "../control/control.h"
#include "../npu_profile.h"
#include "hooks.h"
#include "trail.h"

// No core can have more cross-core signals of one id on their way.
enum { CROSS_MEMORY = 32 };

// The steps of one core that a later wait can depend on. They are the roots of the trail: a step
// that none of them leads to can no longer be on the critical path.
typedef struct {
  StepId scalar;
  struct {
    StepId started, free, done; // its last entry started; the next may; all are complete
  } pipes[PIPES];
  struct {
    StepId set, cleared;
  } flags[PIPES][PIPES][EVENT_IDS];
  StepId crosses[CROSS_IDS][CROSS_MEMORY];
} Roots;

// What the profiler keeps for one core.
typedef struct {
  Roots *roots;
  StepId *entries[PIPES];  // like the queue's ring: an entry's dispatch, and later its completion
  Cycle accounted[PIPES];  // every cycle before it has its cause
  uint32_t barrier[PIPES]; // the pipe_barrier that it last started
  uint8_t cross_sets[CROSS_IDS];
  const Insn *insn;      // that the scalar unit last attempted; NULL between blocks
  uint64_t instructions; // Scalar.instructions at that time
  Cycle fetch_waits;
  uint32_t scalar_event; // its latest, plus one
} CoreProfile;

typedef struct {
  NpuEvent *events;
  uint32_t count, capacity, limit;
  uint64_t dropped;
  uint64_t *buckets;
  uint32_t tracks, bucket_shift;
} Timeline;

enum { SAMPLED_EXECUTIONS = 32 };

// The execution of a data instruction that stands for all, and the addresses of some others.
typedef struct {
  Op op;
  Cycle conflict;
  uint64_t executions;
  uint64_t addresses[SAMPLED_EXECUTIONS][3];
} Sample;

struct Profiler {
  const Code *code;
  NpuInsnProfile *insns;
  Sample *samples;
  CoreProfile *cores; // by core
  double *loads;
  uint64_t pipe_cycles[2][PIPES][NPU_CAUSES][NPU_DETAILS];
  Trail trail;
  Timeline timeline;
  Footprint footprint;
  StepId *last_end; // of a block
  bool out_of_memory;
};

// What a pipe does from the last cycle that is accounted for until `end`.
typedef struct {
  int pipe;
  uint32_t insn;
  NpuCause cause;
  unsigned detail;
  Cycle end;
} Interval;

static inline unsigned detail_of(unsigned peer, unsigned id) { return peer * CROSS_IDS + id; }

// Every hook starts with this, and does nothing if it fails.
static inline bool can_record(Profiler *profiler) {
  if (UNLIKELY(profiler->out_of_memory)) return false;
  return !(profiler->out_of_memory = !trail_make_room(&profiler->trail));
}

// Books an interval to its pipe and its instruction.
static inline void account(Profiler *profiler, const Core *core, Interval interval) {
  Cycle *accounted = &profiler->cores[core->index].accounted[interval.pipe];
  if (interval.end <= *accounted) return;
  Cycle cycles = interval.end - *accounted;
  *accounted = interval.end;
  profiler->pipe_cycles[core->kind == CORE_CUBE][interval.pipe][interval.cause][interval.detail] +=
      cycles;
  NpuInsnProfile *insn = &profiler->insns[interval.insn];
  if (interval.cause != NPU_FOR_NOTHING)
    (interval.pipe == PIPE_S ? insn->scalar : insn->piped)[interval.cause] += cycles;
}

static inline void account_idle(Profiler *profiler, const Core *core, int pipe, Cycle end) {
  account(profiler, core, (Interval){pipe, 0, NPU_FOR_NOTHING, 0, end});
}

// The step that goes on from `step` until `end`; `step` itself if it ends no sooner.
static inline StepId extend(Profiler *profiler, StepId step, uint32_t insn, NpuCause cause,
                            Cycle end) {
  if (end <= trail_end(&profiler->trail, step)) return step;
  return trail_add(&profiler->trail, step, insn * NPU_CAUSES + cause, end);
}

// The step by which `insn` takes the path over from `releaser`, on another pipe or core.
static inline StepId cross_over(Profiler *profiler, StepId releaser, uint32_t insn, NpuCause cause,
                                Cycle end) {
  StepId step = trail_add(&profiler->trail, releaser, insn * NPU_CAUSES + cause, end);
  profiler->trail.steps[step].crossings = 1;
  return step;
}

// ---- timeline.c

// Records an interval that began at `start` because of `after`, and returns the step to go on from.
StepId timeline_add(Profiler *profiler, const Core *core, Interval interval, Cycle start,
                    StepId after);
// The event that `timeline_add` has just recorded, or NULL if it did not.
NpuEvent *timeline_newest(Profiler *profiler);

// ---- pipes.c

// Records a set that takes effect `latency` after `step`, and returns the step of that effect.
StepId record_signal(Profiler *profiler, const Core *core, int pipe, uint32_t insn, unsigned detail,
                     StepId step, Cycle latency);
// Books what the pipe has been waiting for when the run ends.
void close_pipe(Profiler *profiler, const Core *core, int pipe, Cycle end);

// ---- scalar.c

void close_scalar(Machine *machine, Core *core, Cycle end);

// ---- work.c

// Adds up what a data instruction does, and returns its bytes, lanes or multiply-adds.
uint64_t measure_work(Machine *machine, const Core *core, uint32_t insn, const Entry *entry);
