// Sets the profiler up, and sums up what it has recorded.
#include "profiler.h"

#include <stdlib.h>

enum { FIXED_ROOTS = sizeof(Roots) / sizeof(StepId) };

// Gives each core its part of the trail's roots, if there are any yet, and returns their number.
static size_t lay_out_roots(Profiler *profiler, const Machine *machine) {
  StepId *roots = profiler->last_end = profiler->trail.roots;
  size_t used = 1;
  for (uint32_t index = 0; index < machine->core_count; index++) {
    CoreProfile *profile = &profiler->cores[index];
    if (roots) profile->roots = (Roots *)(roots + used);
    used += FIXED_ROOTS;
    for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
      if (roots) profile->entries[pipe] = roots + used;
      used += machine->cores[index].queues[pipe].ring_mask + 1;
    }
  }
  return used;
}

static bool allocate(Profiler *profiler, const Machine *machine) {
  size_t insns = machine->code.count + 1;
  Timeline *timeline = &profiler->timeline;
  timeline->tracks = machine->core_count * PIPES;
  timeline->buckets = calloc(timeline->tracks, NPU_BUCKETS * sizeof(uint64_t));
  profiler->insns = calloc(insns, sizeof *profiler->insns);
  profiler->samples = calloc(insns, sizeof *profiler->samples);
  profiler->cores = calloc(machine->core_count, sizeof *profiler->cores);
  profiler->loads = calloc(machine->core_count, sizeof *profiler->loads);
  return timeline->buckets && profiler->insns && profiler->samples && profiler->cores &&
         profiler->loads &&
         trail_init(&profiler->trail, lay_out_roots(profiler, machine), insns * NPU_CAUSES);
}

static void describe(const Insn *insn, NpuInsnProfile *totals) {
  totals->pc = insn->pc;
  if (insn->kind >= RUN_HOOK || !ROWS[insn->kind].form_size) return;
  const Op *op = &insn->template->op;
  totals->pipe = insn->template->pipe;
  if (op->opcode == OP_SET_FLAG) totals->peer = op->flag.dst;
  if (op->opcode == OP_WAIT_FLAG) totals->peer = op->flag.src;
}

bool npu_profile_start(NpuMachine *machine, uint32_t event_limit) {
  Profiler *profiler = calloc(1, sizeof *profiler);
  if (!profiler) return false;
  if (!allocate(profiler, machine)) {
    profile_free(profiler);
    return false;
  }
  lay_out_roots(profiler, machine);
  profiler->code = &machine->code;
  profiler->timeline.limit = event_limit;
  for (uint32_t index = 0; index <= machine->code.count; index++) {
    describe(&machine->code.insns[index], &profiler->insns[index]);
    machine->code.insns[index].run = RUN_PROFILED;
  }
  machine->profiler = profiler;
  return true;
}

// The last block's end or, after a fault, the latest thing that any pipe did.
static StepId last_step(Machine *machine) {
  Profiler *profiler = machine->profiler;
  StepId last = *profiler->last_end;
  if (machine->state->status == NPU_FINISHED)
    return extend(profiler, last, machine->code.count, NPU_FOR_NOTHING, machine->state->now);
  for (uint32_t index = 0; index < machine->core_count; index++) {
    const Roots *roots = profiler->cores[index].roots;
    last = trail_later(&profiler->trail, last, roots->scalar);
    for (int pipe = PIPE_V; pipe < PIPES; pipe++)
      last = trail_later(&profiler->trail, last, roots->pipes[pipe].done);
  }
  return last;
}

static void walk_back(Profiler *profiler, StepId last) {
  for (StepId id = last; id; id = profiler->trail.steps[id].parent) {
    const Step *step = &profiler->trail.steps[id];
    NpuInsnProfile *insn = &profiler->insns[step->key / NPU_CAUSES];
    insn->path[step->key % NPU_CAUSES] += step->cycles;
    insn->crossings += step->crossings;
  }
}

bool npu_profile_finish(NpuMachine *machine, NpuProfile *profile) {
  Profiler *profiler = machine->profiler;
  if (!profiler || !can_record(profiler)) return false;
  StepId id = last_step(machine);
  Step last = profiler->trail.steps[id];
  walk_back(profiler, id);
  for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++) {
    close_scalar(machine, core, machine->state->now);
    for (int pipe = PIPE_V; pipe < PIPES; pipe++)
      if (core->pipe_mask >> pipe & 1) close_pipe(profiler, core, pipe, machine->state->now);
  }
  const Timeline *timeline = &profiler->timeline;
  *profile = (NpuProfile){.insns = profiler->insns,
                          .insn_count = machine->code.count + 1,
                          .pipe_cycles = (const uint64_t *)profiler->pipe_cycles,
                          .core_loads = profiler->loads,
                          .path_cycles = last.end,
                          .events = timeline->events,
                          .event_count = timeline->count,
                          .last_critical = last.event,
                          .dropped = timeline->dropped,
                          .buckets = timeline->buckets,
                          .bucket_shift = timeline->bucket_shift};
  return !profiler->out_of_memory && !profiler->footprint.out_of_memory;
}

void profile_free(Profiler *profiler) {
  trail_free(&profiler->trail);
  footprint_free(&profiler->footprint);
  free(profiler->timeline.events);
  free(profiler->timeline.buckets);
  free(profiler->insns);
  free(profiler->samples);
  free(profiler->cores);
  free(profiler->loads);
  free(profiler);
}
