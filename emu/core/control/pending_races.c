// A fault is often the effect of a race whose other access has not finished yet. So the
// instructions that a fault leaves in the queues are checked too, in an order that their flags
// allow. Nothing is carried out, and the queues and flags stay as the fault left them.
#include "control.h"

typedef struct {
  bool copied, up;
  Clock clock;
} DryFlag;

typedef struct {
  Machine *machine;
  Core *core;
  Cycle end;
  Unit *units;
  DryFlag flags[PIPES][PIPES][EVENT_IDS];
} DryRun;

static void check(const DryRun *dry_run, int pipe, const Entry *entry, const Clock *clock) {
  Machine *machine = dry_run->machine;
  Actor actor = {entry->site, clock, pipe, entry->tick, &entry->op};
  const Footprint *footprint = footprint_of(machine, &entry->op);
  races_check(machine, dry_run->core, &actor, without_aliases(machine, footprint));
}

// The dry run's copy of a flag, made at its first use.
static DryFlag *dry_flag_of(DryRun *dry_run, const Op *op) {
  DryFlag *copy = &dry_run->flags[op->flag.src][op->flag.dst][op->flag.id];
  const Flag *flag = flag_of(dry_run->machine, dry_run->core, op);
  if (!copy->copied) *copy = (DryFlag){true, flag->sets != flag->waits, flag->clock};
  return copy;
}

// Takes a pipe past one entry, or returns false if the entry must wait.
static bool step(DryRun *dry_run, int pipe, const Entry *entry, Clock *clock) {
  const Op *op = &entry->op;
  if (entry->site.cycle > dry_run->end) return false;
  order_after_dispatch(clock, entry);
  if (entry->moves_data) {
    if (dry_run->units && uses_unit_flags(op) &&
        !units_dry_run(dry_run->core, dry_run->units, entry, pipe, clock))
      return false;
    check(dry_run, pipe, entry, clock);
  } else if (op->opcode == OP_PIPE_BARRIER) {
    order_barrier(clock, entry, pipe);
  } else if (op->opcode == OP_SET_FLAG) {
    DryFlag *flag = dry_flag_of(dry_run, op);
    if (flag->up) return false;
    flag->clock = order_release(clock, entry, pipe);
    flag->up = true;
  } else if (op->opcode == OP_WAIT_FLAG) {
    DryFlag *flag = dry_flag_of(dry_run, op);
    if (!flag->up) return false;
    order_acquire(clock, &flag->clock);
    flag->up = false;
  }
  return true;
}

void check_pending_races(Machine *machine, Core *core, Cycle end) {
  DryRun dry_run = {.machine = machine, .core = core, .end = end};
  if (core->units && !(dry_run.units = units_copy(&machine->arena, &machine->chip, core->units)))
    return;
  uint64_t next[PIPES];
  Clock clocks[PIPES];
  for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
    const Queue *queue = &core->queues[pipe];
    clocks[pipe] = queue->clock;
    for (next[pipe] = queue->retired; next[pipe] < queue->issued; next[pipe]++) {
      const Entry *entry = queue_entry(queue, next[pipe]);
      if (entry->moves_data) check(&dry_run, pipe, entry, &entry->clock);
    }
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
      const Queue *queue = &core->queues[pipe];
      while (next[pipe] < queue->dispatched &&
             step(&dry_run, pipe, queue_entry(queue, next[pipe]), &clocks[pipe])) {
        next[pipe]++;
        moved = true;
      }
    }
  }
}
