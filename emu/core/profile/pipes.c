// The pipes' side: why each entry started when it did, and where its cycles went.
#include "profiler.h"

// An entry that is starting.
typedef struct {
  Profiler *profiler;
  const Core *core;
  Roots *roots;
  const Entry *entry;
  int pipe;
  uint32_t insn;
} Start;

void profile_dispatch(Machine *machine, Core *core, int pipe) {
  const CoreProfile *profile = &machine->profiler->cores[core->index];
  const Queue *queue = &core->queues[pipe];
  profile->entries[pipe][(queue->dispatched - 1) & queue->ring_mask] = profile->roots->scalar;
}

static Start head_of(Profiler *profiler, const Core *core, int pipe) {
  const Entry *entry = queue_entry(&core->queues[pipe], core->queues[pipe].issued);
  return (Start){profiler, core, profiler->cores[core->index].roots,
                 entry,    pipe, profiler->code->index_of[entry->site.pc]};
}

// The step from which the entry could start, if no flag held it. Books the pipe's time until then.
static StepId reach_head(const Start *start) {
  Profiler *profiler = start->profiler;
  const Trail *trail = &profiler->trail;
  const CoreProfile *profile = &profiler->cores[start->core->index];
  const Queue *queue = &start->core->queues[start->pipe];
  const StepId *entries = profile->entries[start->pipe];
  StepId ready = start->roots->pipes[start->pipe].free;
  // Only a barrier keeps a pipe from starting when all its work is done.
  account(profiler, start->core,
          (Interval){start->pipe, profile->barrier[start->pipe], NPU_FOR_BARRIER, 0,
                     trail_end(trail, ready)});
  if (queue->issued >= queue->max_in_flight)
    ready = trail_later(trail, ready,
                        entries[(queue->issued - queue->max_in_flight) & queue->ring_mask]);
  Cycle queued = start->entry->site.cycle + 1;
  if (queued > trail_end(trail, ready))
    ready = extend(profiler, entries[queue->issued & queue->ring_mask], start->insn, NPU_FOR_SCALAR,
                   queued);
  account_idle(profiler, start->core, start->pipe, trail_end(trail, ready));
  return ready;
}

// Books a stall that `releaser` ended, and returns the step to go on from.
static StepId stall(const Start *start, StepId releaser, NpuCause cause, unsigned detail,
                    Cycle end) {
  Profiler *profiler = start->profiler;
  Cycle began = profiler->cores[start->core->index].accounted[start->pipe];
  Interval interval = {start->pipe, start->insn, cause, detail, end};
  account(profiler, start->core, interval);
  StepId step = cross_over(profiler, releaser, start->insn, cause, start->core->now);
  return timeline_add(profiler, start->core, interval, min_u64(began, end), step);
}

// The completion, at this very cycle, of the partner that handed over the units.
static StepId unit_releaser(const Start *start, StepId fallback) {
  int partner = start->pipe == PIPE_M ? PIPE_FIX : PIPE_M;
  const Queue *queue = &start->core->queues[partner];
  const StepId *entries = start->profiler->cores[start->core->index].entries[partner];
  uint64_t kept =
      min_u64(queue->issued, queue->ring_mask + 1 - (queue->dispatched - queue->issued));
  for (uint64_t number = queue->issued - kept; number < queue->issued; number++) {
    StepId done = entries[number & queue->ring_mask];
    if (trail_end(&start->profiler->trail, done) == start->core->now) return done;
  }
  return fallback;
}

// An instruction holds its pipe for work, bank conflicts and `gm_held`; `latency` and `gm_late`
// follow while the next one runs.
typedef struct {
  Cycle work, banks, gm_held, latency, gm_late;
} Parts;

static Parts parts_of(const Machine *machine, const Entry *entry) {
  Cost cost = entry->cost;
  Cycle held = min_u64(cost.interval, cost.duration), tail = cost.duration - held;
  Parts parts = {.banks = min_u64(cost.bank_conflict, held)};
  if (entry->uses_gm) {
    Cycle unloaded = min_u64(gm_last_transfer(machine->gm)->idle_latency, tail);
    parts.gm_late = min_u64(cost.gm_wait, tail - unloaded);
    parts.gm_held = min_u64(cost.gm_wait - parts.gm_late, held - parts.banks);
  }
  parts.work = held - parts.banks - parts.gm_held;
  parts.latency = tail - parts.gm_late;
  return parts;
}

// Books the cycles by which the entry lengthens its pipe's busy time. The part of its latency
// that overlaps the entry before it is not among them.
static void account_busy(const Start *start, Parts parts, Cycle from) {
  Cycle end = start->entry->done, held = parts.work + parts.banks + parts.gm_held;
  Cycle exposed = end - from - min_u64(end - from, held), tail = parts.latency + parts.gm_late;
  Cycle gm_late = tail ? (double)min_u64(exposed, tail) * parts.gm_late / tail : 0;
  const NpuCause causes[] = {NPU_FOR_WORK, NPU_FOR_BANKS, NPU_FOR_GM, NPU_FOR_LATENCY};
  const Cycle lengths[] = {parts.work, parts.banks, parts.gm_held + gm_late, end};
  for (unsigned index = 0; index < COUNT_OF(causes); index++) {
    from = min_u64(from + lengths[index], end);
    account(start->profiler, start->core,
            (Interval){start->pipe, start->insn, causes[index], 0, from});
  }
}

static StepId start_data(Machine *machine, const Start *start, StepId step) {
  Profiler *profiler = start->profiler;
  const Entry *entry = start->entry;
  uint32_t insn = start->insn;
  if (start->core->now > trail_end(&profiler->trail, step))
    step = stall(start, unit_releaser(start, step), NPU_FOR_UNITS, 0, entry->started);
  start->roots->pipes[start->pipe].started = step;

  Parts parts = parts_of(machine, entry);
  uint64_t amount = measure_work(machine, start->core, insn, entry);
  profiler->insns[insn].interval += parts.work;
  Cycle from = profiler->cores[start->core->index].accounted[start->pipe], at = entry->started;
  account_busy(start, parts, from);
  Interval interval = {start->pipe, insn, NPU_FOR_WORK, min_u64(amount, UINT32_MAX), entry->done};
  step = timeline_add(profiler, start->core, interval, from, step);
  NpuEvent *event = timeline_newest(profiler);
  if (event) event->issued = min_u64(entry->started, from);

  step = extend(profiler, step, insn, NPU_FOR_WORK, at += parts.work);
  step = extend(profiler, step, insn, NPU_FOR_BANKS, at += parts.banks);
  step = extend(profiler, step, insn, NPU_FOR_GM, at += parts.gm_held);
  start->roots->pipes[start->pipe].free =
      extend(profiler, step, insn, NPU_FOR_WORK, entry->started + entry->cost.interval);
  step = extend(profiler, step, insn, NPU_FOR_LATENCY, at += parts.latency);
  step = extend(profiler, step, insn, NPU_FOR_GM, at += parts.gm_late);
  // Entries complete in order.
  StepId *done = &start->roots->pipes[start->pipe].done;
  return *done = extend(profiler, at < entry->done ? *done : step, insn, NPU_FOR_WORK, entry->done);
}

StepId record_signal(Profiler *profiler, const Core *core, int pipe, uint32_t insn, unsigned detail,
                     StepId step, Cycle latency) {
  Cycle at = trail_end(&profiler->trail, step);
  profiler->insns[insn].event_ids |= 1u << detail % CROSS_IDS;
  step = timeline_add(profiler, core, (Interval){pipe, insn, NPU_FOR_SIGNAL, detail, at}, at, step);
  return extend(profiler, step, insn, NPU_FOR_SIGNAL, at + latency);
}

static StepId pass_wait(const Start *start, StepId step) {
  Profiler *profiler = start->profiler;
  const Op *op = &start->entry->op;
  unsigned detail = detail_of(op->flag.src, op->flag.id);
  StepId set = start->roots->flags[op->flag.src][op->flag.dst][op->flag.id].set;
  Cycle now = start->core->now;
  profiler->insns[start->insn].event_ids |= 1u << op->flag.id;
  if (now > trail_end(&profiler->trail, step))
    step = stall(start, set, NPU_FOR_FLAG, detail, now);
  else
    step = timeline_add(profiler, start->core,
                        (Interval){start->pipe, start->insn, NPU_FOR_FLAG, detail, now}, now, step);
  NpuEvent *event = timeline_newest(profiler);
  if (event) event->from = profiler->trail.steps[set].event;
  return start->roots->flags[op->flag.src][op->flag.dst][op->flag.id].cleared = step;
}

static StepId start_sync(const NpuChip *chip, const Start *start, StepId step) {
  Profiler *profiler = start->profiler;
  CoreProfile *profile = &profiler->cores[start->core->index];
  Roots *roots = start->roots;
  const Op *op = &start->entry->op;
  int pipe = start->pipe;
  if (op->opcode == OP_WAIT_FLAG) step = pass_wait(start, step);
  if (op->opcode == OP_SET_FLAG && start->core->now > trail_end(&profiler->trail, step))
    step = stall(start, roots->flags[pipe][op->flag.dst][op->flag.id].cleared, NPU_FOR_CLEAR,
                 detail_of(op->flag.dst, op->flag.id), start->core->now);
  roots->pipes[pipe].started = roots->pipes[pipe].free = step;

  StepId done = trail_later(&profiler->trail, step, roots->pipes[pipe].done);
  if (op->opcode == OP_SET_FLAG) {
    roots->flags[pipe][op->flag.dst][op->flag.id].set =
        record_signal(profiler, start->core, pipe, start->insn,
                      detail_of(op->flag.dst, op->flag.id), done, chip->sync.flag_latency);
  } else if (op->opcode == OP_CROSS_SET_FLAG) {
    roots->crosses[op->cross.id][profile->cross_sets[op->cross.id]++ % CROSS_MEMORY] =
        record_signal(profiler, start->core, pipe, start->insn, op->cross.id, done,
                      chip->sync.cross_latency);
  } else if (op->opcode == OP_PIPE_BARRIER) {
    profile->barrier[pipe] = start->insn;
    roots->pipes[pipe].free = extend(profiler, done, start->insn, NPU_FOR_BARRIER,
                                     start->entry->done + chip->sync.barrier_cycles);
  }
  return done;
}

void profile_issue(Machine *machine, Core *core, int pipe) {
  Profiler *profiler = machine->profiler;
  if (!can_record(profiler)) return;
  const Queue *queue = &core->queues[pipe];
  Start start = head_of(profiler, core, pipe);
  StepId ready = reach_head(&start);
  profiler->cores[core->index].entries[pipe][queue->issued & queue->ring_mask] =
      start.entry->moves_data ? start_data(machine, &start, ready)
                              : start_sync(&machine->chip, &start, ready);
}

void close_pipe(Profiler *profiler, const Core *core, int pipe, Cycle end) {
  const Queue *queue = &core->queues[pipe];
  if (queue->blocked != NPU_IDLE && can_record(profiler)) {
    Start start = head_of(profiler, core, pipe);
    const Op *op = &start.entry->op;
    StepId ready = reach_head(&start);
    if (queue->blocked == NPU_WAITS_FOR_UNITS)
      stall(&start, ready, NPU_FOR_UNITS, 0, end);
    else if (queue->blocked == NPU_WAITS_FOR_FLAG)
      stall(&start, ready, NPU_FOR_FLAG, detail_of(op->flag.src, op->flag.id), end);
    else
      stall(&start, ready, NPU_FOR_CLEAR, detail_of(op->flag.dst, op->flag.id), end);
  }
  account_idle(profiler, core, pipe, end);
}
