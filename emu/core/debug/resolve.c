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

static Operands operands_in(uint8_t *const *planes, const Op *op, HostThread *host) {
  Operands operands = {.host = host};
  for (unsigned operand = 0; operand < MAX_ADDRESSES; operand++)
    if (op_row(op)->memories[operand] && op->given >> operand & 1)
      operands.at[operand] = planes[operand];
  return operands;
}

bool npu_resolve(Machine *machine, uint32_t core, uint32_t pc, const int64_t *registers,
                 uint8_t *const *planes, NpuResolved *resolved, NpuRun *runs, uint64_t capacity) {
  Op op;
  if (!resolve_at(machine, pc, registers, &op)) return false;
  const Handler *handler = op_row(&op)->handler;
  Footprint footprint = {0};
  NpuFinding fault;
  handler->footprint(&op, &footprint);
  *resolved = (NpuResolved){.given = op.given};
  memcpy(resolved->operands, op.operands, sizeof resolved->operands);
  resolved->in_bounds = check_addresses(machine, &machine->cores[core], &op, &fault) &&
                        check_bounds(machine, &machine->cores[core], &op, &footprint, &fault);
  if (planes && handler->indirect && resolved->in_bounds) {
    Operands data = operands_in(planes, &op, NULL);
    BadOffset bad;
    resolved->in_bounds = handler->indirect(&op, &data, &footprint, &bad) &&
                          check_bounds(machine, &machine->cores[core], &op, &footprint, &fault);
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
  if (!resolve_at(machine, pc, registers, &op)) return false;
  HostThread host = {machine->options.simd, aligned_alloc(64, SCRATCH_BYTES)};
  if (!host.scratch) return false;
  Operands operands = operands_in(planes, &op, &host);
  // Only vector instructions use a table of tags.
  if (as_tags)
    op_row(&op)->handler->propagate(&op, &operands, &operands, NULL);
  else
    op_row(&op)->handler->execute(&op, &operands);
  free(host.scratch);
  return true;
}
