#include "result_registers.h"

#include "../data/batch.h"
#include "../data/needed.h"

void note_result_writer(Core *core, const Entry *entry) {
  for (unsigned bits = op_row(&entry->op)->results; bits; bits &= bits - 1)
    core->result_writers[__builtin_ctz(bits)] = (ResultWriter){entry->site, entry->tick};
}

static void check_read(Machine *machine, const Core *core, unsigned index) {
  const ResultRegisters *results = &core->results;
  const ResultWriter *writer = &core->result_writers[index];
  NpuFinding finding = {.site = scalar_site(machine, core),
                        .has_other = writer->tick != 0,
                        .other = writer->site,
                        .other_writes = true,
                        .pipe = PIPE_S,
                        .other_pipe = PIPE_V};
  if (core->scalar.clock.ticks[PIPE_V] < writer->tick)
    finding.kind = NPU_RACE, finding.reason = NPU_RESULT_REGISTER;
  else if (!(results->meaningful >> index & 1))
    finding.kind = NPU_UNDEFINED_DATA, finding.reason = NPU_RESULT_REGISTER;
  else if (results->spoilt >> index & 1)
    finding.kind = NPU_UNDEFINED_DATA, finding.reason = NPU_SPOILT_RESULT;
  else
    return;
  if (checks(machine, finding.kind)) report(machine, &finding);
}

Outcome read_result_register(Machine *machine, Core *core, int64_t name, int64_t *value) {
  unsigned index = name - SPR_KEPT;
  if (!has_turn(machine, core, SEEN_BY_PIPES)) return NOT_YET;
  if (machine->options.timing_only && !needs_results(machine) && core->result_writers[index].tick)
    return scalar_fault(machine, core, (NpuFinding){.kind = NPU_SKIPPED_DATA});
  batch_flush_core(machine, core);
  check_read(machine, core, index);
  *value = core->results.values[index];
  return DONE;
}
