// The scalar unit's side. It is seen only between instructions: the time since the last look went
// to the previous instruction and a fetch, or, if it is still at the same one, to a stall.
#include "profiler.h"

static uint32_t index_of(const Profiler *profiler, const Insn *insn) {
  return insn - profiler->code->insns;
}

// The scalar unit's latest event, if it has this cause and ends at `cycle`.
static NpuEvent *open_event(Profiler *profiler, const CoreProfile *profile, NpuCause cause,
                            Cycle cycle) {
  if (!profile->scalar_event) return NULL;
  NpuEvent *event = &profiler->timeline.events[profile->scalar_event - 1];
  return event->cause == cause && event->end == cycle ? event : NULL;
}

static StepId add_event(Profiler *profiler, const Core *core, Interval interval, StepId after) {
  CoreProfile *profile = &profiler->cores[core->index];
  after = timeline_add(profiler, core, interval, profile->accounted[PIPE_S], after);
  profile->scalar_event = timeline_newest(profiler) ? profiler->timeline.count : 0;
  return after;
}

// In the timeline, instructions with no stall between them make one event.
static void show_busy(Profiler *profiler, const Core *core, Interval interval) {
  CoreProfile *profile = &profiler->cores[core->index];
  uint32_t pc = profiler->code->insns[interval.insn].pc;
  if (interval.cause == NPU_FOR_DCACHE) interval.cause = NPU_FOR_WORK;
  NpuEvent *run = open_event(profiler, profile, interval.cause, profile->accounted[PIPE_S]);
  interval.detail = pc;
  if (run)
    run->end = interval.end, run->pc = min_u64(run->pc, pc), run->detail = max_u64(run->detail, pc);
  else
    profile->roots->scalar = add_event(profiler, core, interval, profile->roots->scalar);
}

ALWAYS_INLINE void spend(Profiler *profiler, const Core *core, const Insn *insn, NpuCause cause,
                         Cycle end) {
  CoreProfile *profile = &profiler->cores[core->index];
  if (end <= profile->accounted[PIPE_S]) return;
  Interval interval = {PIPE_S, index_of(profiler, insn), cause, 0, end};
  if (profiler->timeline.limit) show_busy(profiler, core, interval);
  account(profiler, core, interval);
  if (cause == NPU_FOR_WORK) cause = NPU_FOR_SCALAR;
  profile->roots->scalar = extend(profiler, profile->roots->scalar, interval.insn, cause, end);
}

static void complete(Machine *machine, const Core *core, const Insn *insn, Cycle end) {
  Profiler *profiler = machine->profiler;
  const NpuChip *chip = &machine->chip;
  Cycle began = profiler->cores[core->index].accounted[PIPE_S];
  if (insn->kind == OP_LD || insn->kind == OP_ST) {
    Cycle hit = insn->kind == OP_ST ? chip->scalar.store : chip->dcache.hit_cycles;
    if (end - began == hit + chip->dcache.miss_cycles)
      spend(profiler, core, insn, NPU_FOR_DCACHE, end - hit);
  }
  spend(profiler, core, insn, NPU_FOR_WORK, end);
  NpuInsnProfile *totals = &profiler->insns[index_of(profiler, insn)];
  totals->count++, totals->core_kinds |= 1 << (core->kind == CORE_CUBE);
  profiler->loads[core->index]++;
}

// The set whose signal came at `arrival`: of those that a wait needed, the last. 0 if none did.
static StepId cross_sender(const Machine *machine, const Core *core, unsigned id, Cycle arrival) {
  const Profiler *profiler = machine->profiler;
  uint32_t group = core->index - core->index % machine->cores_per_block;
  uint32_t senders = machine->code.has_cross_all ? machine->core_count : machine->cores_per_block;
  for (uint32_t offset = 0; offset < senders; offset++) {
    const StepId *sets = profiler->cores[(group + offset) % machine->core_count].roots->crosses[id];
    for (unsigned index = 0; index < CROSS_MEMORY; index++)
      if (trail_end(&profiler->trail, sets[index]) == arrival) return sets[index];
  }
  return 0;
}

// Fills in why the scalar unit was blocked, and returns the step that released it.
static StepId explain_stall(const Machine *machine, const Core *core, Interval *interval) {
  const Trail *trail = &machine->profiler->trail;
  const Roots *roots = machine->profiler->cores[core->index].roots;
  const Scalar *scalar = &core->scalar;
  switch (scalar->blocked) {
  case NPU_WAITS_FOR_FLAG:
    interval->cause = NPU_FOR_FLAG, interval->detail = detail_of(scalar->src, scalar->id);
    return roots->flags[scalar->src][PIPE_S][scalar->id].set;
  case NPU_WAITS_FOR_CLEAR:
    interval->cause = NPU_FOR_CLEAR, interval->detail = detail_of(scalar->dst, scalar->id);
    return roots->flags[PIPE_S][scalar->dst][scalar->id].cleared;
  case NPU_WAITS_FOR_QUEUE:
    interval->cause = NPU_FOR_QUEUE, interval->detail = detail_of(scalar->dst, 0);
    return roots->pipes[scalar->dst].started;
  case NPU_WAITS_FOR_CROSS:
    interval->cause = NPU_FOR_CROSS, interval->detail = scalar->id;
    return cross_sender(machine, core, scalar->id, interval->end);
  default:
    interval->cause = scalar->next->kind == OP_HALT ? NPU_FOR_DRAIN : NPU_FOR_BARRIER;
    return trail_later(trail, roots->pipes[scalar->dst].done, roots->pipes[scalar->dst].started);
  }
}

static void end_stall(Machine *machine, const Core *core, Cycle end) {
  Profiler *profiler = machine->profiler;
  CoreProfile *profile = &profiler->cores[core->index];
  Interval interval = {PIPE_S, index_of(profiler, profile->insn), .end = end};
  StepId releaser = explain_stall(machine, core, &interval);
  // Nothing releases a stall that a fault cuts short.
  if (trail_end(&profiler->trail, releaser) != end) releaser = profile->roots->scalar;
  StepId step = cross_over(profiler, releaser, interval.insn, interval.cause, end);
  profile->roots->scalar = add_event(profiler, core, interval, step);
  account(profiler, core, interval);
}

static void begin_block(Profiler *profiler, const Core *core) {
  CoreProfile *profile = &profiler->cores[core->index];
  account_idle(profiler, core, PIPE_S, core->block_started);
  profile->scalar_event = 0;
  profile->roots->scalar = cross_over(profiler, profile->roots->scalar, profiler->code->count,
                                      NPU_FOR_NOTHING, core->block_started);
}

void profile_instruction(Machine *machine, Core *core) {
  Profiler *profiler = machine->profiler;
  if (!can_record(profiler)) return;
  CoreProfile *profile = &profiler->cores[core->index];
  const Scalar *scalar = &core->scalar;
  if (profile->insn && profile->instructions == scalar->instructions) {
    if (scalar->cycle > profile->accounted[PIPE_S]) end_stall(machine, core, scalar->cycle);
    return;
  }
  Cycle fetch = 0;
  if (!profile->insn || profile->insn->line != scalar->next->line) {
    fetch = icache_waits(scalar->icache) - profile->fetch_waits;
    profile->fetch_waits += fetch;
  }
  if (profile->insn)
    complete(machine, core, profile->insn, scalar->cycle - fetch);
  else
    begin_block(profiler, core);
  spend(profiler, core, scalar->next, NPU_FOR_ICACHE, scalar->cycle);
  profile->insn = scalar->next, profile->instructions = scalar->instructions;
}

// Ties a wait to its set. One that did not stall gets an event of no length.
static void take_signal(Profiler *profiler, const Core *core, NpuCause cause, unsigned detail,
                        StepId set) {
  CoreProfile *profile = &profiler->cores[core->index];
  Interval interval = {PIPE_S, index_of(profiler, profile->insn), cause, detail,
                       core->scalar.cycle};
  profiler->insns[interval.insn].event_ids |= 1u << detail % CROSS_IDS;
  if (!open_event(profiler, profile, cause, interval.end))
    profile->roots->scalar = add_event(profiler, core, interval, profile->roots->scalar);
  NpuEvent *event = open_event(profiler, profile, cause, interval.end);
  if (event && !profiler->timeline.dropped) event->from = profiler->trail.steps[set].event;
}

void profile_scalar_sync(Machine *machine, Core *core, const Op *op) {
  Profiler *profiler = machine->profiler;
  if ((op->opcode != OP_SET_FLAG && op->opcode != OP_WAIT_FLAG) || !can_record(profiler)) return;
  const CoreProfile *profile = &profiler->cores[core->index];
  Roots *roots = profile->roots;
  int src = op->flag.src, dst = op->flag.dst, id = op->flag.id;
  if (op->opcode == OP_WAIT_FLAG) {
    take_signal(profiler, core, NPU_FOR_FLAG, detail_of(src, id), roots->flags[src][dst][id].set);
    roots->flags[src][dst][id].cleared = roots->scalar;
    return;
  }
  uint32_t insn = index_of(profiler, profile->insn);
  StepId step = extend(profiler, roots->scalar, insn, NPU_FOR_SCALAR, core->scalar.cycle + 1);
  roots->flags[src][dst][id].set = record_signal(profiler, core, PIPE_S, insn, detail_of(dst, id),
                                                 step, machine->chip.sync.flag_latency);
}

void profile_cross_wait(Machine *machine, Core *core, unsigned id, Cycle arrival) {
  if (can_record(machine->profiler))
    take_signal(machine->profiler, core, NPU_FOR_CROSS, id,
                cross_sender(machine, core, id, arrival));
}

void profile_end_block(Machine *machine, Core *core, const Core *freed) {
  Profiler *profiler = machine->profiler;
  if (!can_record(profiler)) return;
  CoreProfile *profile = &profiler->cores[core->index];
  complete(machine, core, profile->insn, core->now);
  profile->insn = NULL;
  *profiler->last_end = profile->roots->scalar;
  for (uint32_t member = 0; freed && member < machine->cores_per_block; member++)
    profiler->cores[freed->index + member].roots->scalar = *profiler->last_end;
}

void close_scalar(Machine *machine, Core *core, Cycle end) {
  Profiler *profiler = machine->profiler;
  CoreProfile *profile = &profiler->cores[core->index];
  const Scalar *scalar = &core->scalar;
  if (profile->insn && profile->instructions != scalar->instructions)
    profile_instruction(machine, core);
  bool blocked = scalar->state != SCALAR_RUNNING && scalar->blocked != NPU_IDLE;
  if (profile->insn && blocked && end > profile->accounted[PIPE_S] && can_record(profiler))
    end_stall(machine, core, end);
  account_idle(profiler, core, PIPE_S, end);
}
