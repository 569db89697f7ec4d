// The event loop: gives each core its turns in time order, and hands blocks to free cores.
#include "../data/batch.h"
#include "../data/float_mode.h"
#include "control.h"

// A cycle and a core, or a cycle and an action, make one number, and the smaller comes first.
enum { CORE_BITS = 12, ACTION_BITS = 4, ACTION_EFFORT = 20 };

static inline uint64_t action_key(const Core *core, int action) {
  return core->wake[action] << ACTION_BITS | action;
}

static inline int next_action(const Core *core, Cycle *cycle) {
  // Two chains of minima, and no branch: which pipe is next is hard to predict.
  uint64_t retires = action_key(core, WAKE_SCALAR), issues = NEVER;
  for (unsigned pipes = core->queued_pipes; pipes; pipes &= pipes - 1) {
    int pipe = __builtin_ctz(pipes);
    retires = min_u64(retires, action_key(core, WAKE_RETIRE + pipe));
    issues = min_u64(issues, action_key(core, WAKE_ISSUE + pipe));
  }
  int action = min_u64(retires, issues) % (1 << ACTION_BITS);
  *cycle = core->wake[action];
  return action;
}

static void post_turn(State *state, const Core *core, Cycle cycle) {
  uint64_t turn = cycle >> (64 - CORE_BITS) ? NEVER : cycle << CORE_BITS | core->index;
  for (uint32_t node = state->turn_leaves + core->index; node; node /= 2) {
    state->turns[node] = turn;
    turn = min_u64(turn, state->turns[node ^ 1]);
  }
}

// The limit of a core's lookahead: the cycle from which another core's action comes first.
static Cycle horizon_of(const State *state, const Core *core) {
  uint64_t rival = NEVER;
  for (uint32_t node = state->turn_leaves + core->index; node > 1; node /= 2)
    rival = min_u64(rival, state->turns[node ^ 1]);
  if (rival == NEVER) return NEVER;
  return (rival >> CORE_BITS) + (core->index < rival % (1 << CORE_BITS));
}

void wake_scalar(Machine *machine, Core *core, Cycle cycle) {
  Scalar *scalar = &core->scalar;
  scalar->state = SCALAR_RUNNING;
  scalar->resumes = cycle;
  core->wake[WAKE_SCALAR] = scalar->cycle = max_u64(scalar->cycle, cycle);
  if (core == machine->acting) return;
  post_turn(machine->state, core, min_u64(next_pipe_action(core), scalar->cycle));
  if (machine->acting) machine->horizon = horizon_of(machine->state, machine->acting);
}

void raise_fault(Core *core, Cycle cycle, NpuFinding fault) {
  if (core->scalar.state == SCALAR_FAULTED && core->wake[WAKE_SCALAR] <= cycle) return;
  if (core->scalar.state != SCALAR_BLOCKED) core->scalar.blocked = NPU_IDLE;
  core->fault = fault;
  core->scalar.state = SCALAR_FAULTED;
  core->wake[WAKE_SCALAR] = cycle;
}

static void end_with_fault(Machine *machine, Cycle cycle, const NpuFinding *fault) {
  for (uint32_t index = 0; machine->races && index < machine->core_count; index++)
    check_pending_races(machine, &machine->cores[index], cycle);
  report(machine, fault);
  machine->state->now = cycle;
  machine->state->status = NPU_FAULTED;
}

static void start_next_block(Machine *machine, Core *first, Cycle cycle, bool at_launch) {
  State *state = machine->state;
  if (state->next_block == machine->launch.blocks) return;
  for (Core *core = first; core < first + machine->cores_per_block; core++)
    start_block(machine, core, state->next_block,
                at_launch ? launch_delay(&machine->chip, &machine->launch, core->index) : cycle);
  state->next_block++;
}

void start_first_blocks(Machine *machine) {
  for (uint32_t index = 0; index < machine->core_count; index += machine->cores_per_block)
    start_next_block(machine, &machine->cores[index], 0, true);
}

static void scalar_action(Machine *machine, Core *core) {
  if (core->scalar.state == SCALAR_RUNNING) {
    scalar_run(machine, core);
  } else if (core->scalar.state == SCALAR_FAULTED) {
    end_with_fault(machine, core->now, &core->fault);
    machine->effort = 0;
  } else {
    Core *freed = end_block(machine, core);
    if (machine->profiler) profile_end_block(machine, core, freed);
    if (freed)
      start_next_block(machine, freed, core->now + machine->chip.launch.block_cycles, false);
    machine->effort -= 50 * ACTION_EFFORT;
  }
}

static bool waits_for_other_cores(const Core *core) {
  return core->scalar.state == SCALAR_BLOCKED && core->scalar.blocked == NPU_WAITS_FOR_CROSS;
}

// Whether the action may affect another core, or be affected by one.
static bool is_shared(const Machine *machine, const Core *core, int action) {
  if (machine->lockstep || machine->watching || waits_for_other_cores(core)) return true;
  if (action == WAKE_SCALAR) return core->scalar.state != SCALAR_RUNNING || core->scalar.needs_turn;
  if (action < WAKE_ISSUE) {
    const Queue *queue = &core->queues[action - WAKE_RETIRE];
    return queue_entry(queue, queue->retired)->uses_writable_gm;
  }
  const Queue *queue = &core->queues[action - WAKE_ISSUE];
  const Entry *entry = queue_entry(queue, queue->issued);
  return entry->uses_gm || entry->op.opcode == OP_CROSS_SET_FLAG;
}

static inline void act(Machine *machine, Core *core, int action, Cycle cycle) {
  core->now = cycle;
  if (action == WAKE_SCALAR)
    scalar_action(machine, core);
  else if (action < WAKE_ISSUE)
    retire(machine, core, action - WAKE_RETIRE);
  else
    issue(machine, core, action - WAKE_ISSUE);
  machine->effort -= ACTION_EFFORT;
}

static void take_turn(Machine *machine, Core *core) {
  machine->acting = core;
  machine->horizon = horizon_of(machine->state, core);
  Cycle cycle;
  for (;;) {
    int action = next_action(core, &cycle);
    if (cycle >= machine->limit || machine->effort <= 0 || machine->stopping ||
        (cycle >= machine->horizon && is_shared(machine, core, action)))
      break;
    act(machine, core, action, cycle);
  }
  if (cycle == NEVER && core->scalar.state == SCALAR_BLOCKED && !waits_for_other_cores(core)) {
    cycle = max_u64(core->now, core->scalar.cycle);
    raise_fault(core, cycle, (NpuFinding){NPU_DEADLOCK, .site = scalar_site(machine, core)});
  }
  post_turn(machine->state, core, cycle);
  machine->acting = NULL;
}

// Ends a run that has no action left before its limit: with a fault of `kind` if a core is still
// in a block, and else as finished.
static void conclude(Machine *machine, NpuKind kind) {
  Core *culprit = NULL;
  Cycle last = 0;
  for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++) {
    last = max_u64(last, max_u64(core->now, core->scalar.cycle));
    if (core->scalar.state == SCALAR_OFF) continue;
    if (!culprit || (waits_for_other_cores(culprit) && !waits_for_other_cores(core)))
      culprit = core;
  }
  if (culprit)
    end_with_fault(machine, kind == NPU_TIMEOUT ? machine->options.max_cycles : last,
                   &(NpuFinding){kind, .site = scalar_site(machine, culprit)});
  else
    finish_run(machine);
}

static bool out_of_memory(const Machine *machine) {
  return machine->arena.exhausted || machine->footprint.out_of_memory ||
         machine->resolved.out_of_memory;
}

static NpuStatus run(Machine *machine, Cycle until) {
  State *state = machine->state;
  while (state->status == NPU_PAUSED) {
    uint64_t turn = state->turns[1];
    Cycle cycle = turn == NEVER ? NEVER : turn >> CORE_BITS;
    if (turn != NEVER) state->now = min_u64(cycle, max_u64(until, state->now));
    if (out_of_memory(machine)) return NPU_OUT_OF_MEMORY;
    if (machine->stopping) return NPU_STOPPED;
    if (turn == NEVER)
      conclude(machine, NPU_DEADLOCK);
    else if (cycle >= machine->limit && until == machine->limit)
      return NPU_REACHED;
    else if (cycle >= machine->limit)
      conclude(machine, NPU_TIMEOUT);
    else if (machine->effort <= 0)
      return NPU_PAUSED;
    else
      take_turn(machine, &machine->cores[turn % (1 << CORE_BITS)]);
  }
  return state->status;
}

static void begin_call(Machine *machine, uint64_t until, uint64_t effort) {
  machine->effort = min_u64(effort, INT64_MAX);
  machine->limit = min_u64(until, machine->options.max_cycles + 1);
  machine->stopping = false;
  machine->watching = machine->debug && debug_watches_memory(machine);
  machine->has_effects = !machine->options.timing_only || machine->options.checks ||
                         machine->code.scalar_sites || machine->launch.needed_count ||
                         machine->watching;
  if (machine->print_count == PRINT_CAPACITY) machine->print_count = 0;
}

NpuStatus npu_run(NpuMachine *machine, uint64_t until, uint64_t effort) {
  fenv_t callers = float_mode_enter();
  begin_call(machine, until, effort);
  NpuStatus status = run(machine, until);
  batch_flush(machine);
  if (status == NPU_FINISHED || status == NPU_FAULTED) fill_outputs(machine);
  float_mode_leave(&callers);
  return out_of_memory(machine) ? NPU_OUT_OF_MEMORY : status;
}

void settle_core(Machine *machine, Core *core) {
  fenv_t callers = float_mode_enter();
  begin_call(machine, NEVER, INT64_MAX);
  machine->acting = core;
  while (next_pipe_action(core) != NEVER) {
    core->wake[WAKE_SCALAR] = NEVER;
    Cycle cycle;
    int action = next_action(core, &cycle);
    act(machine, core, action, cycle);
  }
  machine->acting = NULL;
  batch_flush(machine);
  float_mode_leave(&callers);
}
