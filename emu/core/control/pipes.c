// The pipes. Each starts its queue's entries in order, and completes them in order; an entry
// reads and writes its data at the moment it completes.
#include "../check/bounds.h"
#include "../data/batch.h"
#include "../data/needed.h"
#include "../replay/replay.h"
#include "control.h"
#include "memo.h"

// The first cycle at which the pipe could start its next entry, if no flag held it.
static Cycle ready_cycle(const Queue *queue) {
  Cycle ready = max_u64(queue->next_issue, queue_entry(queue, queue->issued)->site.cycle + 1);
  if (queue->issued - queue->retired < queue->max_in_flight) return ready;
  return max_u64(ready, queue_entry(queue, queue->retired)->done);
}

void schedule_issue(Core *core, int pipe) {
  const Queue *queue = &core->queues[pipe];
  core->wake[WAKE_ISSUE + pipe] = queue->issued == queue->dispatched ? NEVER : ready_cycle(queue);
}

static void schedule_retire(Machine *machine, Core *core, int pipe) {
  Queue *queue = &core->queues[pipe];
  while (queue->retired < queue->issued && !queue_entry(queue, queue->retired)->moves_data)
    queue->retired++;
  core->wake[WAKE_RETIRE + pipe] =
      queue->retired < queue->issued ? queue_entry(queue, queue->retired)->done : NEVER;
  const Scalar *scalar = &core->scalar;
  if (queue->retired == queue->dispatched && scalar->state == SCALAR_BLOCKED &&
      scalar->blocked == NPU_WAITS_FOR_DRAIN && scalar->dst == pipe)
    wake_scalar(machine, core, core->now);
}

// The pipe that alone can release a blocked one; S if it is not blocked.
static int holder_of(const Core *core, int pipe) {
  const Queue *queue = &core->queues[pipe];
  switch (queue->blocked) {
  case NPU_WAITS_FOR_FLAG: return queue_entry(queue, queue->issued)->op.flag.src;
  case NPU_WAITS_FOR_CLEAR: return queue_entry(queue, queue->issued)->op.flag.dst;
  case NPU_WAITS_FOR_UNITS: return pipe == PIPE_M ? PIPE_FIX : PIPE_M;
  default: return PIPE_S;
  }
}

// Holds a pipe until `cycle`, or until it is woken. Pipes that wait for each other in a circle
// are a deadlock, whatever the scalar unit does next.
static void hold(Core *core, int pipe, NpuActivity why, Cycle cycle) {
  Queue *queue = &core->queues[pipe];
  core->wake[WAKE_ISSUE + pipe] = cycle;
  if (cycle != NEVER) return;
  queue->blocked = why;
  int holder = holder_of(core, pipe);
  for (int steps = 0; holder != PIPE_S && holder != pipe && steps < PIPES; steps++)
    holder = holder_of(core, holder);
  if (holder == pipe)
    raise_fault(core, core->now,
                (NpuFinding){NPU_DEADLOCK, .site = queue_entry(queue, queue->issued)->site});
}

static bool start_data(Machine *machine, Core *core, int pipe, Entry *entry) {
  Queue *queue = &core->queues[pipe];
  bool with_units = core->units && uses_unit_flags(&entry->op);
  Cycle now = core->now, overlap = 0;
  if (with_units) {
    Cycle ready = max_u64(queue->next_issue, entry->site.cycle + 1);
    Cycle free = units_wait(core, &entry->op, ready, &queue->clock, &overlap);
    if (free > now) {
      hold(core, pipe, NPU_WAITS_FOR_UNITS, free);
      return false;
    }
  }
  if (entry->uses_gm)
    gm_transfer(machine->gm, machine->history, core->index, &entry->op,
                footprint_of(machine, &entry->op), now, &entry->cost);
  if (pipe == PIPE_MTE1) l1_contend(machine->gm, core->index, now, &entry->cost);
  entry->clock = queue->clock;
  entry->started = now - min_u64(overlap, min_u64(entry->cost.interval, entry->cost.duration) - 1);
  entry->done = max_u64(entry->started + entry->cost.duration, queue->last_done + 1);
  queue->busy_cycles += entry->done - max_u64(entry->started, queue->last_done);
  queue->last_done = entry->done;
  queue->next_issue = entry->started + entry->cost.interval;
  if (with_units) units_hand_over(core, entry, pipe);
  return true;
}

static bool start_sync(Machine *machine, Core *core, int pipe, Entry *entry) {
  Queue *queue = &core->queues[pipe];
  Cycle now = core->now;
  entry->clock = queue->clock;
  entry->started = now;
  entry->done = max_u64(now, queue->last_done);
  switch (entry->op.opcode) {
  case OP_SET_FLAG: {
    Clock clock = order_release(&queue->clock, entry, pipe);
    if (!flag_set(machine, core, &entry->op, &entry->site, &entry->early_set, &clock, now,
                  entry->done)) {
      hold(core, pipe, NPU_WAITS_FOR_CLEAR, NEVER);
      return false;
    }
    break;
  }
  case OP_WAIT_FLAG: {
    Cycle up = flag_wait(machine, core, &entry->op, &queue->clock, entry->tick, now);
    if (up > now) {
      hold(core, pipe, NPU_WAITS_FOR_FLAG, up);
      return false;
    }
    break;
  }
  case OP_PIPE_BARRIER:
    order_barrier(&queue->clock, entry, pipe);
    now = entry->done + machine->chip.sync.barrier_cycles;
    break;
  default: cross_set(machine, core, entry, pipe);
  }
  queue->next_issue = now;
  return true;
}

void issue(Machine *machine, Core *core, int pipe) {
  Queue *queue = &core->queues[pipe];
  Entry *entry = queue_entry(queue, queue->issued);
  order_after_dispatch(&queue->clock, entry);
  bool started = entry->moves_data ? start_data(machine, core, pipe, entry)
                                   : start_sync(machine, core, pipe, entry);
  if (!started) return;
  if (UNLIKELY(machine->profiler)) profile_issue(machine, core, pipe);
  queue->issued++;
  prefetch_entry(queue_entry(queue, queue->issued + 1));
  schedule_retire(machine, core, pipe);
  schedule_issue(core, pipe);
  const Scalar *scalar = &core->scalar;
  if (scalar->state == SCALAR_BLOCKED && scalar->blocked == NPU_WAITS_FOR_QUEUE &&
      scalar->dst == pipe)
    wake_scalar(machine, core, core->now);
}

// Accesses that depend on the data, such as a gather's reads, are known and checked only now.
static bool add_indirect_accesses(Machine *machine, Core *core, const Entry *entry) {
  const Op *op = &entry->op;
  Footprint *footprint = &machine->footprint;
  uint32_t direct = footprint->count;
  Operands data = batch_inspect(machine, core, entry, footprint);
  BadOffset bad;
  NpuFinding fault;
  if (!ROWS[op->opcode].handler->indirect(op, &data, footprint, &bad)) {
    fault = finding_with_operands(bad.kind, op);
    fault.operand = bad.operand, fault.address = bad.address;
  } else if (check_bounds(machine, core, op, footprint, &fault)) {
    const Template *template = code_at(&machine->code, entry->site.pc)->template;
    if (checks(machine, NPU_BUFFER_OVERRUN))
      check_buffers(machine, &entry->site, template, footprint, direct);
    if (checks(machine, NPU_OPERAND_OVERLAP))
      check_overlap(machine, &entry->site, op, &data, footprint);
    return true;
  }
  footprint->count = direct;
  fault.site = entry->site;
  if (op_has(op, TRAIT_INDIRECT)) fault.reason = NPU_GATHER_OFFSET;
  raise_fault(core, core->now, fault);
  return false;
}

// Whether the run has right data for all that the footprint reads. It faults if not.
static bool has_data(Machine *machine, Core *core, const Entry *entry, const Footprint *footprint) {
  const Access *read = machine->options.timing_only ? first_skipped_read(machine, footprint) : NULL;
  if (read)
    raise_fault(core, core->now,
                (NpuFinding){NPU_SKIPPED_DATA, .site = entry->site, .address = read->bounds.low,
                             .length = read->bounds.high - read->bounds.low});
  return !read;
}

// Completes the footprint of an instruction that is to be computed. False if it faults.
static bool find_operands(Machine *machine, Core *core, const Entry *entry,
                          const Footprint *footprint) {
  if (!has_data(machine, core, entry, footprint)) return false;
  if (!entry->op.indirect) return true;
  return add_indirect_accesses(machine, core, entry) && has_data(machine, core, entry, footprint);
}

static void note_writes(Machine *machine, const Entry *entry, const Footprint *footprint) {
  footprint = without_aliases(machine, footprint);
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    if (!(access->mode & ACCESS_WRITE)) continue;
    if (machine->replay) replay_note_write(machine, &entry->site, &access->region);
    if (machine->reaches) note_reach(machine, entry->site.pc, access->bounds);
  }
}

static void take_effect(Machine *machine, Core *core, int pipe, const Entry *entry) {
  const Op *op = &entry->op;
  Footprint remembered;
  const Footprint *footprint =
      memo_footprint(machine->memos, entry, &remembered) ? &remembered : footprint_of(machine, op);
  if (!footprint->count) {
    if (op_row(op)->results) batch_apply_empty(machine, core, op);
    return;
  }
  bool faults = computes(machine, op, footprint) && !find_operands(machine, core, entry, footprint);
  Actor actor = {entry->site, &entry->clock, pipe, entry->tick, op};
  if (machine->races) races_check(machine, core, &actor, without_aliases(machine, footprint));
  if (faults) return;
  if (op_row(op)->form == FORM_MMAD || op_row(op)->form == FORM_FIXPIPE) {
    if (machine->pitches) pitches_check(machine, core, &actor);
    if (machine->results) results_check(machine, core, &actor, footprint);
  }
  if (machine->sources && pipe != PIPE_V) sources_check(machine, core, &actor, footprint);
  if (UNLIKELY(machine->replay || machine->reaches)) note_writes(machine, entry, footprint);
  if (machine->coherence && entry->uses_writable_gm)
    coherence_copy(machine, core, &actor, without_aliases(machine, footprint));
  batch_add(machine, core, entry, footprint);
  if (machine->watching)
    machine->stopping |= debug_after_write(machine, core, &entry->site, footprint);
}

void retire(Machine *machine, Core *core, int pipe) {
  Queue *queue = &core->queues[pipe];
  if (machine->has_effects) take_effect(machine, core, pipe, queue_entry(queue, queue->retired));
  queue->retired++;
  schedule_retire(machine, core, pipe);
}
