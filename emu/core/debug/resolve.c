// Answers questions about one instruction with the same code that runs it, so that what the
// debugger shows of strides, masks and layouts cannot differ from what the run does.
#include "../check/bounds.h"
#include "../control/control.h"
#include "../npu_debug.h"

#include <stdlib.h>

_Static_assert((int)NPU_READS == (int)ACCESS_READ && (int)NPU_WRITES == (int)ACCESS_WRITE &&
                   (int)NPU_LEAVES_UNDEFINED == (int)ACCESS_UNDEFINED,
               "a run's mode is its access's");
_Static_assert((int)NPU_PLANE_SLACK >= (int)ON_CHIP_SLACK, "handlers may read past their runs");

static bool resolve_at(const Machine *machine, uint32_t pc, const int64_t *registers, Op *op) {
  const Insn *insn = code_at(&machine->code, pc);
  return insn && insn->kind < RUN_HOOK && ROWS[insn->kind].handler &&
         resolve(insn->template, registers, op);
}

// What a handler needs besides the operands' bytes.
typedef struct {
  HostThread host;
  ResultRegisters results;
  Operands operands;
} Trial;

// False if memory runs out. Free `trial->host.scratch` afterwards.
static bool begin_trial(const Machine *machine, uint8_t *const *planes, const Op *op,
                        Trial *trial) {
  *trial = (Trial){.host = {&machine->kernels, aligned_alloc(64, SCRATCH_BYTES)}};
  trial->operands = (Operands){.host = &trial->host, .results = &trial->results};
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++)
    if (op_row(op)->memories[operand] && op->given >> operand & 1)
      trial->operands.at[operand] = planes[operand];
  return trial->host.scratch;
}

bool npu_resolve(Machine *machine, uint32_t core, uint32_t pc, const int64_t *registers,
                 uint8_t *const *planes, NpuResolved *resolved, NpuRun *runs, uint64_t capacity) {
  Op op;
  if (!resolve_at(machine, pc, registers, &op)) return false;
  const Handler *handler = op_row(&op)->handler;
  Footprint footprint = {0};
  NpuFinding fault;
  handler->footprint(&op, &footprint);
  *resolved = (NpuResolved){.given = op.given, .indirect = op.indirect};
  memcpy(resolved->operands, op.operands, sizeof resolved->operands);
  resolved->in_bounds = check_addresses(machine, &machine->cores[core], &op, &fault) &&
                        check_bounds(machine, &machine->cores[core], &op, &footprint, &fault);
  Trial trial;
  if (planes && op.indirect && resolved->in_bounds && begin_trial(machine, planes, &op, &trial)) {
    BadOffset bad;
    resolved->in_bounds = handler->indirect(&op, &trial.operands, &footprint, &bad) &&
                          check_bounds(machine, &machine->cores[core], &op, &footprint, &fault);
    free(trial.host.scratch);
  }
  for (uint32_t index = 0; index < footprint.count; index++) {
    const Access *access = &footprint.items[index];
    Span run;
    for (Runs walk = runs_of(&access->region); runs_next(&walk, &run); resolved->run_count++)
      if (resolved->run_count < capacity)
        runs[resolved->run_count] = (NpuRun){run.low, run.high, access->operand, access->mode};
  }
  bool is_whole = !footprint.out_of_memory;
  footprint_free(&footprint);
  return is_whole;
}

bool npu_apply(Machine *machine, uint32_t pc, const int64_t *registers, uint8_t *const *planes,
               bool as_tags) {
  Op op;
  Trial trial;
  if (!resolve_at(machine, pc, registers, &op) || !begin_trial(machine, planes, &op, &trial))
    return false;
  // Only vector instructions use a table of tags.
  if (as_tags)
    op_row(&op)->handler->propagate(&op, &trial.operands, &trial.operands, NULL);
  else
    op_row(&op)->handler->execute(&op, &trial.operands);
  free(trial.host.scratch);
  return true;
}
