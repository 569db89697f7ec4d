// Builds a machine for a launch, and takes it down.
#include "check/register_types.h"
#include "control/memo.h"
#include "control/scalar_access.h"
#include "data/batch.h"
#include "data/origins.h"
#include "replay/replay.h"

#include <stdlib.h>

// Cycles share a word with a core's number.
static const Cycle LAST_CYCLE = 1ull << 50;

static void *copy_of(Pool *pool, const void *items, size_t size) {
  void *copy = pool_take(pool, size);
  return copy && size ? memcpy(copy, items, size) : copy;
}

static uint64_t memory_size(const NpuChip *chip, int kind, int memory) {
  const uint64_t sizes[MEMORIES] = {
      [MEMORY_UB] = chip->memory.ub,   [MEMORY_L1] = chip->memory.l1,
      [MEMORY_L0A] = chip->memory.l0a, [MEMORY_L0B] = chip->memory.l0b,
      [MEMORY_L0C] = chip->memory.l0c, [MEMORY_BT] = chip->memory.bt,
      [MEMORY_FB] = chip->memory.fb,
  };
  if (memory == MEMORY_STACK) return STACK_BYTES;
  return kind == (memory == MEMORY_UB ? CORE_CUBE : CORE_VECTOR) ? 0 : sizes[memory];
}

// Few kernels use much of L1. For those that do, small pages cost more than clearing large ones.
static bool fills_much_of(const NpuLaunch *launch, const Space *space) {
  uint64_t declared = 0;
  for (uint32_t index = 0; index < launch->buffer_count; index++)
    if (launch->buffers[index].address - space->base < space->size)
      declared += launch->buffers[index].size;
  return declared > space->size / 4;
}

static bool create_memories(Machine *machine) {
  for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
    for (int memory = MEMORY_UB; memory < MEMORIES; memory++) {
      Space *space = &core->memories[memory];
      size_t size = space->size + ON_CHIP_SLACK;
      if (!space->size || !(machine->code.memories >> memory & 1) || !keeps_data(machine, memory))
        continue;
      bool is_sparse = memory == MEMORY_L1 && !fills_much_of(&machine->launch, space);
      void *bytes = (is_sparse ? pool_take_sparse : pool_take)(&machine->arena.pool, size);
      if (!paged_init(&space->data, bytes, size) || !create_shadow(machine, space)) return false;
    }
  return true;
}

static int core_kind(const Machine *machine, uint32_t index) {
  switch (machine->launch.placement) {
  case NPU_ON_COUPLED: return CORE_COUPLED;
  case NPU_ON_VECTOR: return CORE_VECTOR;
  case NPU_ON_CUBE: return CORE_CUBE;
  default: return index % machine->cores_per_block ? CORE_VECTOR : CORE_CUBE;
  }
}

static void create_queue(Machine *machine, Queue *queue, int pipe) {
  queue->depth = machine->chip.queue_depth[pipe];
  queue->max_in_flight = machine->chip.in_flight[pipe];
  while (queue->ring_mask + 1 < queue->depth + queue->max_in_flight)
    queue->ring_mask = 2 * queue->ring_mask + 1;
  queue->ring = arena_alloc(&machine->arena, (queue->ring_mask + 1) * sizeof(Entry));
}

static void create_core(Machine *machine, Core *core, uint32_t index) {
  const NpuChip *chip = &machine->chip;
  const Code *code = &machine->code;
  Arena *arena = &machine->arena;
  core->index = index;
  core->kind = core_kind(machine, index);
  core->sub_block = max_i64(0, (int64_t)(index % machine->cores_per_block) - 1);
  core->pipe_mask = (1 << PIPES) - 1;
  if (core->kind == CORE_CUBE) core->pipe_mask &= ~VECTOR_PIPES;
  if (core->kind == CORE_VECTOR) core->pipe_mask &= ~CUBE_PIPES;
  core->random = machine->options.shuffle_seed * 4099 + index;
  memset(core->wake, 0xFF, sizeof core->wake);
  core->queued_pipes = core->pipe_mask & code->pipes & ~(1 << PIPE_S);
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    if (core->queued_pipes >> pipe & 1) create_queue(machine, &core->queues[pipe], pipe);
  for (uint64_t memory = MEMORY_UB; memory < MEMORIES; memory++)
    core->memories[memory] = space_new(
        memory << WINDOW_SHIFT, memory_size(chip, core->kind, memory), memory, NPU_WORKSPACE);
  core->results.wants_extreme = code->reads_results;
  if (code->has_unit_flags && core->kind != CORE_VECTOR) core->units = units_create(arena, chip);

  Scalar *scalar = &core->scalar;
  scalar->line = UINT32_MAX;
  scalar->icache = icache_create(arena, chip);
  if (scalar->icache && machine->launch.code_cached)
    icache_preload(scalar->icache, chip, code->words * 4ull / chip->icache.line + 1);
  scalar->passes = arena_alloc(arena, code->counters * sizeof *scalar->passes);
  if (!code->scalar_sites) return;
  scalar->ranges = arena_alloc(arena, code->scalar_sites * sizeof(CheckedRange));
  scalar->data_lines = arena_alloc(arena, chip->dcache.size / chip->dcache.line * sizeof(uint64_t));
}

static bool create_cores(Machine *machine) {
  const NpuLaunch *launch = &machine->launch;
  State *state = machine->state;
  machine->cores_per_block = launch->placement == NPU_ON_GROUP ? 1 + machine->chip.vector_cores : 1;
  machine->core_count =
      min_u64(launch->concurrent_blocks, launch->blocks) * machine->cores_per_block;
  for (state->turn_leaves = 1; state->turn_leaves < machine->core_count;)
    state->turn_leaves *= 2;
  state->turns = arena_alloc(&machine->arena, 2 * state->turn_leaves * sizeof *state->turns);
  machine->cores = arena_alloc(&machine->arena, machine->core_count * sizeof(Core));
  if (machine->arena.exhausted) return false;
  memset(state->turns, 0xFF, 2 * state->turn_leaves * sizeof *state->turns);
  for (uint32_t index = 0; index < machine->core_count; index++)
    create_core(machine, &machine->cores[index], index);
  if (machine->code.has_cross_flags) cross_create(machine);
  return !machine->arena.exhausted;
}

static bool create_checks(Machine *machine) {
  if ((checks(machine, NPU_RACE) || checks(machine, NPU_MISSING_BARRIER)) &&
      !(machine->races = races_create(machine)))
    return false;
  bool uses_cube = machine->code.pipes >> PIPE_M & 1;
  if (uses_cube && checks(machine, NPU_LAYOUT_MISMATCH)) {
    machine->pitches = pitches_create(machine);
    machine->sources = sources_create(machine);
  }
  if (uses_cube && checks(machine, NPU_LOST_RESULT)) machine->results = results_create(machine);
  if (machine->arena.exhausted) return false;
  return !checks(machine, NPU_SCALAR_CACHE) || machine->chip.dcache.coherent ||
         !machine->code.scalar_sites || (machine->coherence = coherence_create(machine));
}

static bool create_parts(Machine *machine) {
  NpuLaunch *launch = &machine->launch;
  Pool *pool = &machine->arena.pool;
  launch->buffers = copy_of(pool, launch->buffers, launch->buffer_count * sizeof *launch->buffers);
  launch->needed = copy_of(pool, launch->needed, launch->needed_count * sizeof *launch->needed);
  launch->tensors = copy_of(pool, launch->tensors, launch->tensor_count * sizeof *launch->tensors);
  launch->arguments = copy_of(pool, launch->arguments, launch->argument_count * sizeof(int64_t));
  machine->prints = pool_take(pool, PRINT_CAPACITY * sizeof *machine->prints);
  machine->memos = memos_create(pool);
  machine->state = arena_alloc(&machine->arena, sizeof(State));
  bool follows_data = checks(machine, NPU_UNDEFINED_DATA) || checks(machine, NPU_UNWRITTEN_OUTPUT);
  return launch->buffers && launch->needed && launch->tensors && launch->arguments &&
         machine->prints && machine->memos && machine->state &&
         (!follows_data || (machine->origins = origins_create())) &&
         code_decode(&machine->code, &machine->chip, launch) && create_tensors(machine) &&
         create_cores(machine) && create_memories(machine) && create_checks(machine) &&
         (machine->gm = gm_create(&machine->arena, &machine->chip, launch)) &&
         (machine->batch = batch_create(machine));
}

NpuMachine *npu_create(const NpuChip *chip, const NpuLaunch *launch, const NpuOptions *options) {
  Machine *machine = calloc(1, sizeof *machine);
  if (!machine) return NULL;
  machine->chip = *chip, machine->launch = *launch, machine->options = *options;
  machine->options.max_cycles = min_u64(options->max_cycles, LAST_CYCLE);
  machine->kernels = choose_host_kernels(options->simd);
  if (launch->code_cached && chip->dcache.warm_miss_cycles)
    machine->chip.dcache.miss_cycles = chip->dcache.warm_miss_cycles;
  if (options->timing_only)
    machine->options.checks &= ~(1u << NPU_UNDEFINED_DATA | 1u << NPU_UNWRITTEN_OUTPUT);
  pthread_mutex_init(&machine->lock, NULL);
  if (create_parts(machine)) {
    machine->launch.code = NULL;
    start_first_blocks(machine);
    return machine;
  }
  npu_destroy(machine);
  return NULL;
}

void npu_describe_source(Machine *machine, const uint32_t *lines, const uint8_t *argument_types) {
  machine->lines = lines;
  if (checks(machine, NPU_TYPE_MISMATCH)) stamp_instructions(&machine->code, argument_types);
}

void npu_destroy(NpuMachine *machine) {
  if (!machine) return;
  if (machine->debug) debug_free(machine->debug);
  if (machine->profiler) profile_free(machine->profiler);
  if (machine->history) history_free(machine->history);
  replay_free(machine->replay);
  batch_destroy(machine->batch);
  code_free(&machine->code);
  footprint_free(&machine->footprint);
  footprint_free(&machine->resolved);
  pthread_mutex_destroy(&machine->lock);
  free(machine->origins);
  pool_release(&machine->arena.pool);
  free(machine);
}
