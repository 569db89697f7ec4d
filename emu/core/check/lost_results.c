// lost-result: an mmad that does not accumulate overwrites a result that nothing has used.
//
// Reading any part of a result uses all of it, since kernels compute padding that they never read.
#include "check.h"

enum { MOST_RESULTS = 32 };

typedef struct {
  Span bytes;
  NpuSite writer;
} UnusedResult;

// One core's, the oldest first.
struct Results {
  uint32_t count;
  UnusedResult unused[MOST_RESULTS];
};

Results *results_create(Machine *machine) {
  return arena_alloc(&machine->arena, machine->core_count * sizeof(Results));
}

void results_start_block(Machine *machine, Core *core) { machine->results[core->index].count = 0; }

static void forget(Results *results, uint32_t index) {
  UnusedResult *result = &results->unused[index];
  memmove(result, result + 1, (--results->count - index) * sizeof *result);
}

static void report_lost(Machine *machine, const Actor *actor, const UnusedResult *lost,
                        Span shared) {
  report(machine, &(NpuFinding){NPU_LOST_RESULT, .site = actor->site, .has_other = true,
                                .other = lost->writer, .operand = OPERAND(mmad, c),
                                .address = shared.low, .length = shared.high - shared.low});
}

void results_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint) {
  Results *results = &machine->results[core->index];
  bool is_mmad = op_row(actor->op)->form == FORM_MMAD;
  Span written = {UINT64_MAX, 0}, shared;
  for (uint32_t index = 0; index < footprint->count; index++) {
    const Access *access = &footprint->items[index];
    if (window_index(access->bounds.low) != MEMORY_L0C) continue;
    for (uint32_t earlier = results->count; earlier-- > 0;) {
      const UnusedResult *result = &results->unused[earlier];
      if (!region_meets_span(&access->region, result->bytes, &shared)) continue;
      if (is_mmad && !actor->op->mmad.acc) report_lost(machine, actor, result, shared);
      forget(results, earlier);
    }
    written = (Span){min_u64(written.low, access->bounds.low),
                     max_u64(written.high, access->bounds.high)};
  }
  if (!is_mmad) return;
  if (results->count == MOST_RESULTS) forget(results, 0);
  results->unused[results->count++] = (UnusedResult){written, actor->site};
}
