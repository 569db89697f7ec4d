// A fault is often the effect of a race whose other access has not finished yet. So the
// instructions that a fault leaves in the queues are checked too, in an order that their flags
// allow. Nothing is carried out, and the queues and flags stay as the fault left them.
#include "control.h"

typedef struct {
  bool known, up;
  Clock clock;
} Signal;

typedef struct {
  Machine *machine;
  Core *core;
  Cycle end;
  Unit *units;
  Signal signals[PIPES][PIPES][EVENT_IDS];
} Rehearsal;

static void check(const Rehearsal *rehearsal, int pipe, const Entry *entry, const Clock *clock) {
  Machine *machine = rehearsal->machine;
  Actor actor = {entry->site, clock, pipe, entry->tick, &entry->op};
  races_check(machine, rehearsal->core, &actor, footprint_of(machine, &entry->op));
}

static Signal *signal_of(Rehearsal *rehearsal, const Op *op) {
  Signal *signal = &rehearsal->signals[op->flag.src][op->flag.dst][op->flag.id];
  const Flag *flag = flag_of(rehearsal->machine, rehearsal->core, op);
  if (!signal->known) *signal = (Signal){true, flag->sets != flag->waits, flag->clock};
  return signal;
}

// False if the pipe can go no further for now.
static bool rehearse(Rehearsal *rehearsal, int pipe, const Entry *entry, Clock *clock) {
  const Op *op = &entry->op;
  if (entry->site.cycle > rehearsal->end) return false;
  clock_join(clock, &entry->clock);
  if (rehearsal->units && entry->moves_data && uses_unit_flags(op) &&
      !units_rehearse(rehearsal->core, rehearsal->units, entry, pipe, clock))
    return false;
  if (entry->moves_data) check(rehearsal, pipe, entry, clock);
  if (op->opcode == OP_PIPE_BARRIER) clock->ticks[pipe] = entry->tick;
  if (op->opcode != OP_SET_FLAG && op->opcode != OP_WAIT_FLAG) return true;
  Signal *signal = signal_of(rehearsal, op);
  if (signal->up == (op->opcode == OP_SET_FLAG)) return false;
  if (signal->up)
    clock_join(clock, &signal->clock);
  else
    signal->clock = *clock, signal->clock.ticks[pipe] = entry->tick;
  signal->up = !signal->up;
  return true;
}

void check_leftovers(Machine *machine, Core *core, Cycle end) {
  Rehearsal rehearsal = {.machine = machine, .core = core, .end = end};
  if (core->units && !(rehearsal.units = units_copy(&machine->arena, &machine->chip, core->units)))
    return;
  uint64_t next[PIPES];
  Clock clocks[PIPES];
  for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
    const Queue *queue = &core->queues[pipe];
    clocks[pipe] = queue->clock;
    for (next[pipe] = queue->retired; next[pipe] < queue->issued; next[pipe]++) {
      const Entry *entry = queue_entry(queue, next[pipe]);
      if (entry->moves_data) check(&rehearsal, pipe, entry, &entry->clock);
    }
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
      const Queue *queue = &core->queues[pipe];
      while (next[pipe] < queue->dispatched &&
             rehearse(&rehearsal, pipe, queue_entry(queue, next[pipe]), &clocks[pipe]))
        next[pipe]++, moved = true;
    }
  }
}
