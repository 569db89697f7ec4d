// System control: what happens to a core at the start and the end of a block.
#include "../data/batch.h"
#include "../data/undefined.h"
#include "control.h"
#include "shuffle.h"

enum { SP = 2 };

static void reset_scalar(const Machine *machine, Core *core, Cycle cycle) {
  Scalar *scalar = &core->scalar;
  const NpuLaunch *launch = &machine->launch;
  uint32_t entry = core->kind == CORE_CUBE ? launch->cube_entry : launch->vector_entry;
  memset(scalar->x, 0, sizeof scalar->x);
  memset(scalar->stamps, 0, sizeof scalar->stamps);
  memset(scalar->passes, 0, machine->code.counters * sizeof *scalar->passes);
  scalar->x[SP] = core->memories[MEMORY_STACK].base + STACK_BYTES;
  scalar->next = code_at(&machine->code, launch->placement == NPU_ON_GROUP ? entry : 0);
  scalar->cycle = cycle;
  scalar->clock = (Clock){0};
  scalar->store_tick = scalar->order = 0;
  scalar->blocked = NPU_IDLE;
  // An entry point inside an instruction faults like one past the end.
  if (!scalar->next) scalar->next = code_at(&machine->code, machine->code.words);
}

void start_block(Machine *machine, Core *core, uint32_t block, Cycle cycle) {
  if (machine->options.shuffle) cycle += shuffle_delay(core, 0);
  core->block = block;
  core->block_started = cycle;
  reset_scalar(machine, core, cycle);
  if (core->blocks_done) {
    for (int pipe = PIPE_V; pipe < PIPES; pipe++) {
      core->queues[pipe].clock = (Clock){0};
      core->queues[pipe].block_start = core->queues[pipe].dispatched;
    }
    flags_start_block(core);
    memset(core->result_writers, 0, sizeof core->result_writers);
    if (core->units) units_reset(core->units, &machine->chip);
    batch_add_reset(machine, core);
  }
  if (machine->races) races_start_block(machine, core);
  if (machine->pitches) pitches_start_block(machine, core);
  if (machine->sources) sources_start_block(machine, core);
  if (machine->results) results_start_block(machine, core);
  wake_scalar(machine, core, cycle);
}

Core *end_block(Machine *machine, Core *core) {
  State *state = machine->state;
  if (checks(machine, NPU_FLAG_LEFT_SET)) flags_end_block(machine, core);
  if (checks(machine, NPU_FLAG_LEFT_SET) && machine->chip.limits.drained_unit_flags && core->units)
    units_end_block(machine, core);
  if (machine->coherence) coherence_end_block(machine, core);
  core->scalar.state = SCALAR_OFF;
  core->wake[WAKE_SCALAR] = NEVER;
  core->blocks_done++;
  core->active_cycles += core->now - core->block_started;
  state->last_end = core->now;

  Core *first = core - core->index % machine->cores_per_block;
  for (Core *member = first; member < first + machine->cores_per_block; member++)
    if (member->scalar.state != SCALAR_OFF) return NULL;
  // With mode `all`, another block may yet raise these cores' counters.
  if (machine->code.has_cross_flags && !machine->code.has_cross_all)
    for (Core *member = first; member < first + machine->cores_per_block; member++)
      cross_end_block(machine, member);
  state->blocks_done++;
  return first;
}

void finish_run(Machine *machine) {
  State *state = machine->state;
  for (uint32_t index = 0; machine->code.has_cross_all && index < machine->core_count; index++)
    cross_end_block(machine, &machine->cores[index]);
  batch_flush(machine);
  if (checks(machine, NPU_UNWRITTEN_OUTPUT)) report_unwritten_outputs(machine);
  state->now = state->last_end + finish_delay(&machine->chip, machine->core_count);
  state->status = NPU_FINISHED;
}
