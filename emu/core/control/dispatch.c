// The scalar unit's side of a pipe instruction: resolve it, check it and queue it. Flags and
// barriers on pipe S are carried out here.
#include "../check/bounds.h"
#include "../check/card_limits.h"
#include "../check/register_types.h"
#include "../replay/replay.h"
#include "control.h"
#include "memo.h"
#include "result_registers.h"
#include "shuffle.h"

static Outcome bad_operand(Machine *machine, Core *core, const Op *op) {
  return scalar_fault(machine, core, finding_with_operands(NPU_BAD_OPERAND, op));
}

static bool runs_on(const Machine *machine, const Core *core, const Template *template) {
  const Op *op = &template->op;
  if (op->opcode == OP_CROSS_SET_FLAG && op->cross.mode != CROSS_ALL &&
      (machine->launch.placement != NPU_ON_GROUP ||
       (op->cross.mode == CROSS_PAIR && core->kind != CORE_VECTOR)))
    return false;
  return ROWS[op->opcode].cores & core->kind && !(template->pipes_named & ~core->pipe_mask);
}

// Whether the instruction is free of findings.
static bool check_operands(Machine *machine, const Template *template, const Entry *entry) {
  const Footprint *footprint = &machine->footprint;
  bool fits = !checks(machine, NPU_BUFFER_OVERRUN) ||
              check_buffers(machine, &entry->site, template, footprint, 0);
  bool apart = !checks(machine, NPU_OPERAND_OVERLAP) || entry->op.indirect ||
               check_overlap(machine, &entry->site, &entry->op, NULL, footprint);
  bool legal = !checks(machine, NPU_CARD_LIMIT) ||
               check_card_limits(machine, &entry->site, &entry->op, footprint);
  return fits && apart && legal;
}

static Outcome examine(Machine *machine, Core *core, const Template *template, Entry *entry,
                       uint16_t *bucket) {
  Op *op = &entry->op;
  NpuFinding fault;
  if (!resolve(template, core->scalar.x, op)) return bad_operand(machine, core, op);
  if (template->may_use_gm && !check_named_tensors(machine, template, op, &fault))
    return scalar_fault(machine, core, fault);
  if (!check_addresses(machine, core, op, &fault)) return scalar_fault(machine, core, fault);
  const Footprint *footprint = footprint_of(machine, op);
  if (!check_bounds(machine, core, op, footprint, &fault))
    return scalar_fault(machine, core, fault);
  for (uint32_t index = 0; index < footprint->count; index++) {
    uint64_t address = footprint->items[index].bounds.low;
    if (!is_gm(address)) continue;
    entry->uses_gm = true;
    entry->uses_writable_gm |= machine->tensors[tensor_index(address)].may_change;
  }
  entry->cost = op_cost(&machine->chip, op, footprint);
  if (check_operands(machine, template, entry) && bucket)
    entry->memo = memo_keep(machine->memos, bucket, template, core->scalar.x, entry, footprint);
  return DONE;
}

static Outcome prepare_data(Machine *machine, Core *core, const Insn *insn, Entry *entry) {
  const int64_t *x = core->scalar.x;
  uint16_t *bucket = memo_bucket(machine->memos, insn, x);
  const Memo *memo = bucket ? memo_find(machine->memos, bucket, insn->template, x) : NULL;
  entry->memo = memo ? memo->serial : 0;
  if (memo)
    entry->op = memo->op, entry->cost = memo->cost;
  else if (examine(machine, core, insn->template, entry, bucket) != DONE)
    return NOT_YET;
  unsigned reg = insn->template->float_register, type = insn->template->float_type;
  if (UNLIKELY(may_mismatch(core->scalar.stamps[reg], type)))
    check_register_type(machine, core, reg, type);
  if (UNLIKELY(machine->replay))
    entry->scalar_tag = replay_scalar_tag(machine, core, insn->template);
  if (machine->options.shuffle) shuffle_cost(machine, core, insn->template->pipe, &entry->cost);
  return DONE;
}

static Outcome prepare_sync(Machine *machine, Core *core, const Insn *insn, Entry *entry) {
  Op *op = &entry->op;
  if (!resolve(insn->template, core->scalar.x, op)) return bad_operand(machine, core, op);
  if (checks(machine, NPU_CARD_LIMIT)) check_card_limits(machine, &entry->site, op, NULL);
  if (op->opcode != OP_SET_FLAG && op->opcode != OP_WAIT_FLAG) return DONE;
  Flag *flag = flag_of(machine, core, op);
  if (!flag) return NOT_YET;
  entry->early_set = flag->unwaited > 0;
  flag->unwaited += op->opcode == OP_SET_FLAG ? 1 : -1;
  return DONE;
}

// The scalar loads before a dispatch happen before the dispatched instruction.
static void count_dispatch(Scalar *scalar, const Insn *insn) {
  scalar->passes[insn->counter]++;
  scalar->order += 2;
  scalar->clock.ticks[STRAND_LOADS]++;
}

static Outcome enqueue(Machine *machine, Core *core, const Insn *insn) {
  const Template *template = insn->template;
  Scalar *scalar = &core->scalar;
  Queue *queue = &core->queues[template->pipe];
  if (queue->dispatched - queue->issued == queue->depth)
    return block_scalar(core, NPU_WAITS_FOR_QUEUE, PIPE_S, template->pipe, 0);
  Entry *entry = queue_entry(queue, queue->dispatched);
  // Other cores have pushed this ring out of the host's cache since it last came round.
  prefetch_entry(queue_entry(queue, queue->dispatched + 1));
  entry->site = (NpuSite){core->index,       core->block,  insn->pc, scalar->passes[insn->counter],
                          scalar->order + 1, scalar->cycle};
  entry->moves_data = ROWS[insn->kind].handler;
  entry->uses_gm = entry->uses_writable_gm = false;
  Outcome outcome = entry->moves_data ? prepare_data(machine, core, insn, entry)
                                      : prepare_sync(machine, core, insn, entry);
  if (outcome != DONE) return NOT_YET;
  // Copying the clock right after a change to one tick would stall the host.
  entry->clock = scalar->clock;
  count_dispatch(scalar, insn);
  entry->clock.ticks[STRAND_LOADS] = scalar->clock.ticks[STRAND_LOADS];
  entry->tick = ++queue->dispatched - queue->block_start;
  if (UNLIKELY(machine->code.reads_results)) note_result_writer(core, entry);
  if (UNLIKELY(machine->profiler)) profile_dispatch(machine, core, template->pipe);
  if (queue->dispatched - queue->issued == 1) schedule_issue(core, template->pipe);
  return DONE;
}

Outcome drain(Core *core) {
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    if (core->queues[pipe].retired != core->queues[pipe].dispatched)
      return block_scalar(core, NPU_WAITS_FOR_DRAIN, PIPE_S, pipe, 0);
  return DONE;
}

static Outcome barrier_all(Machine *machine, Core *core) {
  Scalar *scalar = &core->scalar;
  if (drain(core) != DONE) return NOT_YET;
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    scalar->clock.ticks[pipe] = core->queues[pipe].dispatched - core->queues[pipe].block_start;
  scalar->clock.ticks[PIPE_S] = ++scalar->store_tick;
  scalar->cycle += machine->chip.sync.barrier_cycles;
  return DONE;
}

// Stalls the scalar unit until `cycle`, or until it is woken if that is NEVER.
static Outcome wait_until(Core *core, Cycle cycle, NpuActivity why, int src, int id) {
  Scalar *scalar = &core->scalar;
  if (cycle <= scalar->cycle) return DONE;
  block_scalar(core, why, src, PIPE_S, id);
  if (cycle != NEVER) {
    scalar->state = SCALAR_RUNNING;
    scalar->resumes = cycle;
  }
  return NOT_YET;
}

static Outcome scalar_flag(Machine *machine, Core *core, const Op *op) {
  Scalar *scalar = &core->scalar;
  if (!has_turn(machine, core, SEEN_BY_PIPES)) return NOT_YET;
  Flag *flag = flag_of(machine, core, op);
  if (!flag) return NOT_YET;
  uint32_t tick = scalar->clock.ticks[STRAND_LOADS] + 1;
  if (op->opcode == OP_WAIT_FLAG) {
    Cycle up = flag_wait(machine, core, op, &scalar->clock, tick, scalar->cycle);
    if (wait_until(core, up, NPU_WAITS_FOR_FLAG, op->flag.src, op->flag.id) != DONE) return NOT_YET;
    flag->unwaited--;
    return DONE;
  }
  Clock clock = scalar->clock;
  clock.ticks[PIPE_S] = scalar->store_tick + 1, clock.ticks[STRAND_LOADS] = tick;
  NpuSite site = scalar_site(machine, core);
  bool early = flag->unwaited > 0;
  if (!flag_set(machine, core, op, &site, &early, &clock, scalar->cycle, scalar->cycle + 1))
    return block_scalar(core, NPU_WAITS_FOR_CLEAR, PIPE_S, op->flag.dst, op->flag.id);
  scalar->store_tick++;
  flag->unwaited++;
  return DONE;
}

static Outcome synchronise(Machine *machine, Core *core, const Op *op) {
  if (op->opcode == OP_PIPE_BARRIER) return barrier_all(machine, core);
  if (op->opcode != OP_CROSS_WAIT_FLAG) return scalar_flag(machine, core, op);
  if (!has_turn(machine, core, SEEN_BY_ALL)) return NOT_YET;
  Cycle up = cross_wait(machine, core, op->cross.id);
  if (UNLIKELY(machine->profiler) && up <= core->scalar.cycle)
    profile_cross_wait(machine, core, op->cross.id, up);
  return wait_until(core, up, NPU_WAITS_FOR_CROSS, PIPE_S, op->cross.id);
}

Outcome dispatch(Machine *machine, Core *core, const Insn *insn) {
  const Template *template = insn->template;
  if (UNLIKELY(!runs_on(machine, core, template)))
    return scalar_fault(machine, core,
                        (NpuFinding){.kind = NPU_BAD_INSTRUCTION, .reason = NPU_NOT_ON_THIS_CORE});
  if (template->pipe != PIPE_S) return enqueue(machine, core, insn);
  Op op;
  if (!resolve(template, core->scalar.x, &op)) return bad_operand(machine, core, &op);
  if (synchronise(machine, core, &op) != DONE) return NOT_YET;
  if (checks(machine, NPU_CARD_LIMIT)) {
    NpuSite site = scalar_site(machine, core);
    check_card_limits(machine, &site, &op, NULL);
  }
  if (UNLIKELY(machine->profiler)) profile_scalar_sync(machine, core, &op);
  count_dispatch(&core->scalar, insn);
  machine->effort -= 20;
  return DONE;
}
