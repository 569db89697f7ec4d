// Looks at a machine that is standing still.
#include "../control/control.h"
#include "../npu_debug.h"

static Cycle last_dispatch(const Core *core) {
  Cycle last = 0;
  for (const Queue *queue = core->queues; queue < core->queues + PIPES; queue++)
    if (queue->dispatched)
      last = max_u64(last, queue_entry(queue, queue->dispatched - 1)->site.cycle);
  return last;
}

int64_t npu_effort_left(const Machine *machine) { return machine->effort; }

void npu_progress(const Machine *machine, NpuProgress *cores) {
  for (uint32_t i = 0; i < machine->core_count; i++) {
    const Core *core = &machine->cores[i];
    cores[i] = (NpuProgress){core->scalar.instructions, core->block_started, last_dispatch(core),
                             core->scalar.state == SCALAR_RUNNING};
  }
}

uint32_t npu_queue(const Machine *machine, uint32_t core, uint32_t pipe, NpuQueued *queued,
                   uint32_t capacity) {
  const Queue *queue = &machine->cores[core].queues[pipe];
  uint32_t count = queue->dispatched - queue->retired;
  for (uint32_t i = 0; i < count && i < capacity; i++) {
    const Entry *entry = queue_entry(queue, queue->retired + i);
    const Op *op = &entry->op;
    Cycle done = queue->retired + i < queue->issued ? entry->done : 0;
    queued[i] = (NpuQueued){entry->site, done, op->opcode, op->flag.src, op->flag.dst, op->flag.id};
  }
  return count;
}

void npu_settle(Machine *machine, uint32_t core) { settle_core(machine, &machine->cores[core]); }

// ---- Memory

uint64_t npu_extent(Machine *machine, uint32_t core, uint64_t address) {
  const Space *space = space_at(machine, &machine->cores[core], address);
  return space && address - space->base < space->size ? space->size - (address - space->base) : 0;
}

static void mark_region(const Region *region, Span wanted, uint8_t *marks) {
  Span run;
  for (Runs runs = runs_of(region); runs_next(&runs, &run);)
    for (uint64_t at = max_u64(run.low, wanted.low); at < min_u64(run.high, wanted.high); at++)
      marks[at - wanted.low] |= NPU_UNFINISHED;
}

static void mark_unfinished(const Core *core, Span wanted, uint8_t *marks) {
  Footprint footprint = {0};
  for (const Queue *queue = core->queues; queue < core->queues + PIPES; queue++)
    for (uint64_t number = queue->retired; number < queue->dispatched; number++) {
      const Op *op = &queue_entry(queue, number)->op;
      if (ROWS[op->opcode].handler) ROWS[op->opcode].handler->footprint(op, &footprint);
    }
  for (uint32_t i = 0; i < footprint.count; i++)
    if (footprint.items[i].mode & ACCESS_WRITE && spans_meet(footprint.items[i].bounds, wanted))
      mark_region(&footprint.items[i].region, wanted, marks);
  footprint_free(&footprint);
}

void npu_read(Machine *machine, uint32_t core, uint64_t address, uint64_t length, uint8_t *bytes,
              uint8_t *marks) {
  const Space *space = space_at(machine, &machine->cores[core], address);
  uint64_t offset = address - space->base;
  fill_outputs(machine);
  uint64_t filled = is_gm(address) ? space->size : space->filled;
  uint64_t held = space->data.bytes && offset < filled ? min_u64(length, filled - offset) : 0;
  if (held) memcpy(bytes, space->data.bytes + offset, held);
  memset(bytes + held, 0xFF, length - held);
  memset(marks, 0, held);
  memset(marks + held, NPU_UNDEFINED, length - held);
  for (uint64_t i = 0; space->marks.bytes && i < held; i++) {
    bool marked = mark_at(space, address - space->shadow_base + i);
    if (marked == machine->options.timing_only) marks[i] = NPU_UNDEFINED;
  }
  for (uint32_t i = 0; i < machine->core_count; i++)
    if (i == core || is_gm(address))
      mark_unfinished(&machine->cores[i], (Span){address, address + length}, marks);
}
