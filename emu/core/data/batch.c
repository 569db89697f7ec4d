#include "batch.h"

#include "../replay/replay.h"
#include "../tensors.h"
#include "../units/floats.h"
#include "needed.h"
#include "undefined.h"
#include "values.h"

#include <stdatomic.h>
#include <stdlib.h>

// The first two bound a batch; the last is the work that is worth a thread, in units of effort.
enum { STORE_BYTES = 3 << 20, MAX_CLAIMS = 512, WORK_PER_THREAD = 150000 };
enum { SMALL_BATCH_BYTES = 96 << 10 };

// One core's effects, linked in order. An effect with no accesses is a reset.
typedef struct {
  Effect *first, *last;
} Effects;

typedef struct {
  Machine *machine;
  HostThread host;
  pthread_t thread;
} Worker;

struct Batch {
  Effects *effects; // by core
  uint32_t busy_cores;
  uint8_t *store; // the effects of all cores, as they came
  size_t bytes, capacity;
  uint64_t work;
  // The accesses to writable tensors. Their bounds are kept apart, for a quick scan.
  uint32_t claim_count;
  Span claim_bounds[MAX_CLAIMS];
  struct {
    Access access;
    uint32_t core;
  } claims[MAX_CLAIMS];
  atomic_uint next_core;
  pthread_mutex_t gm_lock; // neighbouring bytes of GM share a byte of marks
  uint32_t worker_count;
  Worker workers[];
};

static bool init_worker(Worker *worker, Machine *machine) {
  worker->machine = machine;
  worker->host.kernels = &machine->kernels;
  if (!worker->host.scratch) worker->host.scratch = pool_take(&machine->arena.pool, SCRATCH_BYTES);
  return worker->host.scratch;
}

Batch *batch_create(Machine *machine) {
  uint32_t workers = max_u64(1, min_u64(machine->options.threads, machine->core_count));
  Batch *batch = calloc(1, sizeof *batch + workers * sizeof(Worker));
  if (!batch) return NULL;
  batch->worker_count = workers;
  pthread_mutex_init(&batch->gm_lock, NULL);
  batch->effects = calloc(machine->core_count, sizeof(Effects));
  if (batch->effects && init_worker(&batch->workers[0], machine)) return batch;
  batch_destroy(batch);
  return NULL;
}

void batch_destroy(Batch *batch) {
  if (!batch) return;
  pthread_mutex_destroy(&batch->gm_lock);
  free(batch->effects);
  free(batch);
}

// ---- Applying

static void reset_memories(Machine *machine, Core *core) {
  for (int memory = MEMORY_UB; memory < MEMORIES; memory++)
    space_reset(&core->memories[memory], machine->history);
  core->results = (ResultRegisters){.wants_extreme = core->results.wants_extreme};
}

static Space *prepare(Machine *machine, Core *core, const Access *access) {
  Space *space = space_of(machine, core, access);
  if (space->memory != MEMORY_GM && access->bounds.high - space->base > space->filled)
    space_fill(space, machine->history, access->bounds.high - space->base);
  if (space->steps) space_fill_around(space, access);
  return space;
}

static void apply(Machine *machine, Core *core, const Effect *effect, HostThread *host) {
  for (uint32_t index = 0; index < effect->access_count; index++) {
    const Access *access = &effect->accesses[index];
    Space *space = prepare(machine, core, access);
    if (machine->history && access->mode & ACCESS_WRITE)
      space_touch(space, &space->data, 0, machine->history, access);
  }
  Operands data = locate(machine, core, &effect->op, false, host);
  core->results.spoilt &= ~op_row(&effect->op)->results;
  if (UNLIKELY(machine->replay && machine->replay->follows_non_finite))
    return follow_non_finite(machine, core, effect, &data);
  if (op_row(&effect->op)->form == FORM_MERGE && checks(machine, NPU_UNSORTED_INPUT))
    check_sorted(machine, core, effect);
  if (quantises(&effect->op) && checks(machine, NPU_TYPE_MISMATCH))
    check_scale_words(machine, core, effect);
  if (machine->origins) {
    if (effect->in_writable_gm) pthread_mutex_lock(&machine->batch->gm_lock);
    follow_undefined(machine, core, effect, &data);
    if (effect->in_writable_gm) pthread_mutex_unlock(&machine->batch->gm_lock);
  }
  ROWS[effect->op.opcode].handler->execute(&effect->op, &data);
  if (sums_halves(&effect->op) && checks(machine, NPU_NON_FINITE))
    look_for_overflow(machine, core, effect);
}

static void apply_all(Machine *machine, Core *core, HostThread *host) {
  Effects *effects = &machine->batch->effects[core->index];
  for (const Effect *effect = effects->first; effect; effect = effect->next) {
    // The control thread wrote the next effect long ago, so it has left the host's cache.
    for (size_t at = 0; effect->next && at < size_of_effect(3); at += 64)
      __builtin_prefetch((const uint8_t *)effect->next + at);
    if (effect->access_count)
      apply(machine, core, effect, host);
    else
      reset_memories(machine, core);
  }
  effects->first = NULL;
}

static void *work(void *argument) {
  Worker *worker = argument;
  Machine *machine = worker->machine;
  for (uint32_t index; (index = machine->batch->next_core++) < machine->core_count;)
    apply_all(machine, &machine->cores[index], &worker->host);
  return NULL;
}

// Threads last for one batch, so none is left over at a fork. Failing to get one only costs time.
void batch_flush(Machine *machine) {
  Batch *batch = machine->batch;
  if (!batch->bytes) return;
  uint32_t wanted =
      min_u64(min_u64(batch->worker_count, batch->busy_cores), batch->work / WORK_PER_THREAD);
  // All are initialised before any starts, because a worker's finding also takes from the pool.
  uint32_t ready = 1, started = 1;
  while (ready < wanted && init_worker(&batch->workers[ready], machine))
    ready++;
  batch->next_core = 0;
  for (; started < ready; started++) {
    Worker *worker = &batch->workers[started];
    if (pthread_create(&worker->thread, NULL, work, worker)) break;
  }
  work(&batch->workers[0]);
  while (--started)
    pthread_join(batch->workers[started].thread, NULL);
  batch->bytes = batch->work = batch->claim_count = batch->busy_cores = 0;
}

void batch_flush_core(Machine *machine, Core *core) {
  Batch *batch = machine->batch;
  if (!batch->effects[core->index].first) return;
  apply_all(machine, core, &batch->workers[0].host);
  if (!--batch->busy_cores) batch->bytes = batch->work = batch->claim_count = 0;
}

void batch_flush_gm(Machine *machine) {
  if (machine->batch->claim_count) batch_flush(machine);
}

Operands batch_inspect(Machine *machine, Core *core, const Entry *entry,
                       const Footprint *footprint) {
  batch_flush_core(machine, core);
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    const Space *space = prepare(machine, core, access);
    if (!machine->origins || !(access->mode & ACCESS_OFFSETS)) continue;
    if (space_is_marked(space, &access->region)) continue;
    Span run;
    for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
      if (report_undefined_read(machine, space, &entry->site, run, NPU_GATHER_OFFSET)) break;
  }
  return locate(machine, core, &entry->op, false, &machine->batch->workers[0].host);
}

// ---- Collecting

static bool is_claimed(const Batch *batch, uint32_t core, const Access *access) {
  Span shared;
  for (uint32_t index = 0; index < batch->claim_count; index++) {
    if (LIKELY(!spans_meet(batch->claim_bounds[index], access->bounds))) continue;
    const Access *other = &batch->claims[index].access;
    if (batch->claims[index].core != core && (other->mode | access->mode) & ACCESS_WRITE &&
        regions_meet(&other->region, &access->region, &shared))
      return true;
  }
  return false;
}

static bool needs_claim(const Machine *machine, const Access *access) {
  uint64_t address = access->bounds.low;
  return is_gm(address) && machine->tensors[tensor_index(address)].may_change;
}

// An instruction has only a few accesses to GM, so they always fit an empty batch.
static void claim(Machine *machine, const Core *core, const Footprint *footprint) {
  Batch *batch = machine->batch;
  const Access *end = footprint->items + footprint->count;
  for (const Access *access = footprint->items; access < end; access++)
    if (batch->claim_count + footprint->count > MAX_CLAIMS ||
        (machine->core_count > 1 && needs_claim(machine, access) &&
         is_claimed(batch, core->index, access)))
      batch_flush(machine);
  for (const Access *access = footprint->items; access < end; access++) {
    if (!needs_claim(machine, access)) continue;
    batch->claim_bounds[batch->claim_count] = access->bounds;
    batch->claims[batch->claim_count].access = *access;
    batch->claims[batch->claim_count++].core = core->index;
  }
}

// False if memory runs out. Only a gather can outgrow an empty store.
static bool make_room(Machine *machine, uint32_t access_count) {
  Batch *batch = machine->batch;
  size_t size = size_of_effect(access_count);
  // Tiny instructions cost less than their records, which one thread should use while the host's
  // cache still holds them.
  bool is_due = batch->worker_count == 1 && batch->bytes > SMALL_BATCH_BYTES &&
                batch->work < 2 * batch->bytes;
  if (LIKELY(batch->bytes + size <= batch->capacity && !is_due)) return true;
  batch_flush(machine);
  if (size <= batch->capacity) return true;
  size_t capacity = max_u64(STORE_BYTES, 2 * size);
  batch->store = pool_take(&machine->arena.pool, capacity);
  batch->capacity = batch->store ? capacity : 0;
  machine->arena.exhausted |= !batch->store;
  return batch->store;
}

static Effect *append(Batch *batch, const Core *core, uint32_t access_count) {
  Effects *effects = &batch->effects[core->index];
  Effect *effect = (Effect *)(batch->store + batch->bytes);
  effect->next = NULL, effect->access_count = access_count;
  batch->bytes += size_of_effect(access_count);
  batch->busy_cores += !effects->first;
  *(effects->first ? &effects->last->next : &effects->first) = effect;
  return effects->last = effect;
}

static uint64_t effort_of(const Op *op, const Footprint *footprint) {
  uint64_t effort = op_row(op)->cost == COST_CUBE ? op->mmad.m * op->mmad.k * op->mmad.n / 64 : 0;
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Region *region = &footprint->items[index].region;
    effort += 50 + (region->length / 16 + 1) * region->inner * region->outer;
  }
  // Repeats with a stride of zero are work that the footprint does not show.
  if (op_row(op)->cost == COST_VECTOR) effort = max_u64(effort, op->vector.count / 16);
  if (op_row(op)->cost == COST_COMPRESS)
    effort = max_u64(effort, op->compress.repeat * op->compress.lanes / 16);
  return effort;
}

// For an instruction that a timing-only run skips, notes which bytes a load can no longer trust.
static void mark_skipped(Machine *machine, Core *core, const Footprint *footprint) {
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    if (access->mode & ACCESS_WRITE && space_of(machine, core, access)->marks.bytes)
      space_mark(prepare(machine, core, access), machine->history, access, true);
  }
}

// It cannot know how much an indirect instruction writes, so it takes the most.
static void mark_longest_output(Machine *machine, Core *core, const Op *op) {
  const Space *space = space_at(machine, core, op->operands[0]);
  uint64_t start = op->operands[0], length = op_row(op)->handler->longest_output(op);
  if (start - space->base >= space->size) return;
  Access access;
  Footprint output = {.items = &access, .capacity = 1};
  footprint_add(&output, 0, ACCESS_WRITE,
                region_run(start, min_u64(length, space->base + space->size - start)));
  mark_skipped(machine, core, &output);
}

void batch_add(Machine *machine, Core *core, const Entry *entry, const Footprint *footprint) {
  Batch *batch = machine->batch;
  if (!computes(machine, &entry->op, footprint)) {
    mark_skipped(machine, core, footprint);
    if (entry->op.indirect && op_row(&entry->op)->handler->longest_output)
      mark_longest_output(machine, core, &entry->op);
    machine->effort -= 100;
    return;
  }
  if (!make_room(machine, footprint->count)) return;
  if (entry->uses_writable_gm) claim(machine, core, without_aliases(machine, footprint));
  Effect *effect = append(batch, core, footprint->count);
  effect->op = entry->op, effect->site = entry->site;
  effect->in_writable_gm = entry->uses_writable_gm;
  effect->scalar_tag = entry->scalar_tag;
  memcpy(effect->accesses, footprint->items, footprint->count * sizeof(Access));
  uint64_t effort = effort_of(&entry->op, footprint);
  batch->work += effort;
  machine->effort -= effort;
}

void batch_apply_empty(Machine *machine, Core *core, const Op *op) {
  if (!computes(machine, op, &(Footprint){0})) return;
  batch_flush_core(machine, core);
  apply(machine, core, &(Effect){.op = *op}, &machine->batch->workers[0].host);
}

void batch_add_reset(Machine *machine, Core *core) {
  Effects *effects = &machine->batch->effects[core->index];
  // A timing-only run marks skipped bytes at once, so its reset cannot wait.
  if (machine->options.timing_only) batch_flush_core(machine, core);
  if (effects->first) make_room(machine, 0);
  if (effects->first)
    append(machine->batch, core, 0);
  else
    reset_memories(machine, core);
}
