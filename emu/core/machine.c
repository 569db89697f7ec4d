// Builds a machine for a launch, and takes it down.
#include "control/memo.h"
#include "control/scalar_access.h"
#include "data/batch.h"
#include "data/undefined.h"

#include <stdlib.h>

// Marks are read two bytes at a time. Cycles share a word with a core's number.
enum { MARK_SLACK = 8 };
static const Cycle LAST_CYCLE = 1ull << 50;

static void *copy_of(Pool *pool, const void *items, size_t size) {
  void *copy = pool_take(pool, size);
  return copy && size ? memcpy(copy, items, size) : copy;
}

static bool give(Paged *array, void *bytes, size_t size) {
  *array = (Paged){bytes, size, NULL};
  return bytes;
}

// A timing-only run keeps only what a scalar load could read.
static bool keeps_data(const Machine *machine, int memory) {
  return !machine->options.timing_only ||
         (machine->code.scalar_sites && ROWS[OP_LD].memories[1] >> memory & 1);
}

static bool keeps_marks(const Machine *machine, int memory) {
  return machine->options.timing_only ? keeps_data(machine, memory) : machine->origins != NULL;
}

// Most runs touch no tag.
static bool create_shadow(Machine *machine, Space *space) {
  Pool *pool = &machine->arena.pool;
  size_t marks = space->size / 8 + MARK_SLACK, tags = space->size + ON_CHIP_SLACK;
  if (!keeps_marks(machine, space->memory)) return true;
  return give(&space->marks, pool_take(pool, marks), marks) &&
         (!machine->origins || give(&space->tags, pool_take_sparse(pool, tags), tags));
}

static bool create_tensor(Machine *machine, uint32_t index, NpuTensor tensor) {
  Pool *pool = &machine->arena.pool;
  Space *space = &machine->tensors[index];
  *space = (Space){(index + 1ull) << TENSOR_SHIFT, tensor.size, MEMORY_GM, tensor.role,
                   .data = {tensor.bytes, tensor.size, NULL}};
  if (!space_is_writable(space)) return true;
  if (tensor.bytes && tensor.role != NPU_INOUT &&
      !(space->steps = pool_take(pool, tensor.size / FILL_STEP + 1)))
    return false;
  if (!tensor.bytes && keeps_data(machine, MEMORY_GM) &&
      !(space->data.bytes = pool_take_sparse(pool, tensor.size)))
    return false;
  if (!create_shadow(machine, space)) return false;
  bool marked = machine->options.timing_only ? !tensor.bytes : tensor.role == NPU_INOUT;
  if (marked && space->marks.bytes) memset(space->marks.bytes, 0xFF, space->marks.size);
  return true;
}

void fill_outputs(Machine *machine) {
  for (uint32_t index = 0; index < machine->launch.tensor_count; index++)
    space_fill_rest(&machine->tensors[index]);
}

static bool create_tensors(Machine *machine, const NpuLaunch *launch) {
  uint32_t count = launch->tensor_count;
  machine->tensors = arena_alloc(&machine->arena, (count + 1) * sizeof(Space));
  if (!machine->tensors) return false;
  for (uint32_t index = 0; index < count; index++)
    if (!create_tensor(machine, index, launch->tensors[index])) return false;
  NpuTensor arguments = {(uint8_t *)launch->arguments, launch->argument_count * 8ull, NPU_CONST};
  return create_tensor(machine, count, arguments);
}

static uint64_t memory_size(const NpuChip *chip, int kind, int memory) {
  const uint64_t sizes[MEMORIES] = {
      [MEMORY_UB] = chip->memory.ub,   [MEMORY_L1] = chip->memory.l1,
      [MEMORY_L0A] = chip->memory.l0a, [MEMORY_L0B] = chip->memory.l0b,
      [MEMORY_L0C] = chip->memory.l0c, [MEMORY_BT] = chip->memory.bt,
  };
  if (memory == MEMORY_STACK) return STACK_BYTES;
  return kind == (memory == MEMORY_UB ? CORE_CUBE : CORE_VECTOR) ? 0 : sizes[memory];
}

static bool create_memories(Machine *machine) {
  for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
    for (int memory = MEMORY_UB; memory < MEMORIES; memory++) {
      Space *space = &core->memories[memory];
      size_t size = space->size + ON_CHIP_SLACK;
      if (!space->size || !(machine->code.memories >> memory & 1) || !keeps_data(machine, memory))
        continue;
      // Few kernels use much of L1.
      void *bytes =
          (memory == MEMORY_L1 ? pool_take_sparse : pool_take)(&machine->arena.pool, size);
      if (!give(&space->data, bytes, size) || !create_shadow(machine, space)) return false;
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
  const uint8_t vector_pipes = 1 << PIPE_V,
                cube_pipes = 1 << PIPE_M | 1 << PIPE_MTE1 | 1 << PIPE_FIX;
  core->index = index;
  core->kind = core_kind(machine, index);
  core->sub_block = max_i64(0, (int64_t)(index % machine->cores_per_block) - 1);
  core->pipe_mask = 1 << PIPE_S | 1 << PIPE_MTE2 | 1 << PIPE_MTE3 |
                    (core->kind == CORE_CUBE ? 0 : vector_pipes) |
                    (core->kind == CORE_VECTOR ? 0 : cube_pipes);
  core->random = machine->options.shuffle_seed * 4099 + index;
  memset(core->wake, 0xFF, sizeof core->wake);
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    if ((core->pipe_mask & code->pipes) >> pipe & 1)
      create_queue(machine, &core->queues[pipe], pipe);
  for (uint64_t memory = MEMORY_UB; memory < MEMORIES; memory++)
    core->memories[memory] = (Space){memory << WINDOW_SHIFT, memory_size(chip, core->kind, memory),
                                     memory, .role = NPU_WORKSPACE};
  if (code->has_unit_flags && core->kind != CORE_VECTOR) core->units = units_create(arena, chip);

  Scalar *scalar = &core->scalar;
  scalar->line = UINT32_MAX;
  scalar->icache = icache_create(arena, chip);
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
  if (checks(machine, NPU_LAYOUT_MISMATCH) && machine->code.pipes >> PIPE_M & 1 &&
      !(machine->pitches = pitches_create(machine)))
    return false;
  return !checks(machine, NPU_SCALAR_CACHE) || machine->chip.dcache.coherent ||
         !machine->code.scalar_sites || (machine->coherence = coherence_create(machine));
}

static bool create_parts(Machine *machine) {
  NpuLaunch *launch = &machine->launch;
  Pool *pool = &machine->arena.pool;
  launch->buffers = copy_of(pool, launch->buffers, launch->buffer_count * sizeof *launch->buffers);
  launch->tensors = copy_of(pool, launch->tensors, launch->tensor_count * sizeof *launch->tensors);
  launch->arguments = copy_of(pool, launch->arguments, launch->argument_count * sizeof(int64_t));
  machine->prints = pool_take(pool, PRINT_CAPACITY * sizeof *machine->prints);
  machine->memos = pool_take(pool, sizeof *machine->memos << MEMO_BITS);
  machine->state = arena_alloc(&machine->arena, sizeof(State));
  bool follows_data = checks(machine, NPU_UNDEFINED_DATA) || checks(machine, NPU_UNWRITTEN_OUTPUT);
  return launch->buffers && launch->tensors && launch->arguments && machine->prints &&
         machine->memos && machine->state &&
         (!follows_data || (machine->origins = origins_create())) &&
         code_decode(&machine->code, &machine->chip, launch) && create_tensors(machine, launch) &&
         create_cores(machine) && create_memories(machine) && create_checks(machine) &&
         (machine->gm = gm_create(&machine->arena, &machine->chip, launch)) &&
         (machine->batch = batch_create(machine));
}

NpuMachine *npu_create(const NpuChip *chip, const NpuLaunch *launch, const NpuOptions *options) {
  Machine *machine = calloc(1, sizeof *machine);
  if (!machine) return NULL;
  machine->chip = *chip, machine->launch = *launch, machine->options = *options;
  machine->options.max_cycles = min_u64(options->max_cycles, LAST_CYCLE);
  machine->options.simd = min_u64(options->simd, npu_best_simd());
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

void npu_destroy(NpuMachine *machine) {
  if (!machine) return;
  if (machine->debug) debug_free(machine->debug);
  if (machine->profiler) profile_free(machine->profiler);
  if (machine->history) history_free(machine->history);
  batch_destroy(machine->batch);
  code_free(&machine->code);
  footprint_free(&machine->footprint);
  pthread_mutex_destroy(&machine->lock);
  free(machine->origins);
  pool_release(&machine->arena.pool);
  free(machine);
}
