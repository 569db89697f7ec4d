// What Python may read of a machine between runs.
#include "control/control.h"

void npu_totals(const NpuMachine *machine, NpuTotals *totals) {
  const State *state = machine->state;
  *totals = (NpuTotals){.cycles = state->now,
                        .blocks_done = state->blocks_done,
                        .cores = machine->core_count,
                        .findings = npu_findings(machine, NULL, UINT32_MAX),
                        .prints = state->prints,
                        .l2_fills = gm_l2_fills(machine->gm),
                        .sum_gave_infinity = machine->sum_gave_infinity};
  for (uint32_t index = 0; index < machine->core_count; index++)
    totals->instructions += machine->cores[index].scalar.instructions;
}

const uint8_t *npu_reached(const NpuMachine *machine) { return machine->code.reached; }

uint32_t npu_take_prints(NpuMachine *machine, NpuPrint *prints, uint32_t capacity) {
  uint32_t count = min_u64(capacity, machine->print_count);
  if (!count) return 0;
  memcpy(prints, machine->prints, count * sizeof *prints);
  machine->print_count -= count;
  memmove(machine->prints, machine->prints + count, machine->print_count * sizeof *prints);
  return count;
}

static NpuPipeView view_scalar(const Machine *machine, const Core *core) {
  const Scalar *scalar = &core->scalar;
  NpuPipeView view = {NPU_RUNNING,
                      scalar_site(machine, core),
                      scalar->src,
                      scalar->dst,
                      scalar->id,
                      .instructions = scalar->instructions,
                      .busy_cycles = scalar->busy_cycles};
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    view.instructions -= core->queues[pipe].dispatched;
  bool promised = scalar->state == SCALAR_RUNNING && scalar->resumes > machine->state->now;
  if (scalar->state == SCALAR_OFF)
    view.activity = NPU_IDLE;
  else if (scalar->blocked != NPU_IDLE &&
           (scalar->state == SCALAR_BLOCKED || scalar->state == SCALAR_FAULTED || promised))
    view.activity = scalar->blocked;
  return view;
}

static NpuActivity what_holds(const Queue *queue, const Entry *next) {
  if (queue->blocked != NPU_IDLE) return queue->blocked;
  // The flag that it waits for may have been set, but not have taken effect yet.
  return next->op.opcode == OP_WAIT_FLAG ? NPU_WAITS_FOR_FLAG : NPU_RUNNING;
}

// A pipe with work in flight is running, unless the point is why it will go no further.
static NpuPipeView view_pipe(const Queue *queue, bool deadlocked) {
  NpuPipeView view = {.queued = queue->dispatched - queue->issued,
                      .instructions = queue->issued,
                      .busy_cycles = queue->busy_cycles};
  for (uint64_t number = queue->retired; number < queue->issued; number++)
    view.in_flight += queue_entry(queue, number)->moves_data;
  if (queue->retired == queue->dispatched) return view;
  bool running = view.in_flight && !(deadlocked && queue->blocked != NPU_IDLE);
  const Entry *entry = queue_entry(queue, running ? queue->retired : queue->issued);
  view.site = entry->site;
  view.activity = running ? NPU_RUNNING : what_holds(queue, entry);
  if (view.activity == NPU_WAITS_FOR_FLAG || view.activity == NPU_WAITS_FOR_CLEAR)
    view.src = entry->op.flag.src, view.dst = entry->op.flag.dst, view.id = entry->op.flag.id;
  return view;
}

// Work is counted when it starts, and a fault may have ended the run before it was done.
static void cut_short(NpuPipeView *view, Cycle done, Cycle end) {
  if (done > end) view->busy_cycles -= min_u64(view->busy_cycles, done - end);
}

void npu_view_core(const NpuMachine *machine, uint32_t index, NpuCoreView *view) {
  memset(view, 0, sizeof *view);
  if (index >= machine->core_count) return;
  const Core *core = &machine->cores[index];
  const Scalar *scalar = &core->scalar;
  view->pipe_mask = core->pipe_mask;
  view->active = scalar->state != SCALAR_OFF;
  view->block = core->block, view->sub_block = core->sub_block;
  view->blocks_done = core->blocks_done;
  view->pc = scalar->next->pc;
  view->cycle = scalar->cycle, view->active_cycles = core->active_cycles;
  view->instructions = scalar->instructions;
  view->icache_misses = icache_misses(scalar->icache);
  view->icache_hits = scalar->instructions - min_u64(scalar->instructions, view->icache_misses);
  memcpy(view->registers, scalar->x, sizeof view->registers);
  memcpy(view->results, core->results.values, sizeof view->results);
  view->defined_results = core->results.meaningful & ~core->results.spoilt;
  view->pipes[PIPE_S] = view_scalar(machine, core);
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    view->pipes[pipe] = view_pipe(&core->queues[pipe], core->fault.kind == NPU_DEADLOCK);
  for (int pipe = PIPE_S; pipe < PIPES && machine->state->status == NPU_FAULTED; pipe++)
    cut_short(&view->pipes[pipe], pipe == PIPE_S ? scalar->cycle : core->queues[pipe].last_done,
              machine->state->now);
  for (int src = 0; src < PIPES; src++)
    for (int dst = 0; dst < PIPES; dst++)
      for (int id = 0; core->flags[src][dst] && id < EVENT_IDS; id++) {
        const Flag *flag = &core->flags[src][dst][id];
        view->flags[src][dst][id] =
            (NpuFlagView){flag->sets, flag->waits, flag->set_site.pc, flag->up_at};
      }
  for (unsigned id = 0; id < CROSS_IDS; id++)
    view->cross_counters[id] = cross_counter(core, id);
}

void npu_usage(const NpuMachine *machine, NpuUsage kinds[2]) {
  kinds[0] = kinds[1] = (NpuUsage){0};
  for (uint32_t index = 0; index < machine->core_count; index++) {
    NpuCoreView core;
    npu_view_core(machine, index, &core);
    NpuUsage *usage = &kinds[core.pipe_mask != machine->cores[0].pipe_mask];
    usage->cores++;
    usage->pipe_mask = core.pipe_mask;
    usage->icache_hits += core.icache_hits;
    usage->icache_misses += core.icache_misses;
    for (int pipe = PIPE_S; pipe < PIPES; pipe++) {
      usage->busy_cycles[pipe] += core.pipes[pipe].busy_cycles;
      usage->instructions[pipe] += core.pipes[pipe].instructions;
    }
  }
}
