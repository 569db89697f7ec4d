// Searches a run for the moments at which triggers fire. Only the instructions that a trigger
// concerns are hooked; the others run at full speed.
//
// A watchpoint follows the program, as stepping does: it fires just before the instruction that
// comes after the writer, whose footprint is known from its dispatch.
#include "../control/control.h"
#include "condition.h"

#include <stdlib.h>

// The last hooked instruction that a core ran.
typedef struct {
  const Insn *insn;
  NpuMoment moment;
  int64_t old_value; // of its rd
} Previous;

struct Debug {
  NpuSearch search;
  NpuFound found;
  Footprint footprint;
  Previous previous[]; // by core
};

static bool is_before(NpuMoment a, NpuMoment b) {
  if (a.cycle != b.cycle) return a.cycle < b.cycle;
  return a.core != b.core ? a.core < b.core : a.instructions < b.instructions;
}

// ---- What an instruction writes

static const Row *row_of(const Insn *insn) { return &ROWS[insn->kind < RUN_HOOK ? insn->kind : 0]; }

static bool writes_register(const Insn *insn, uint64_t number) {
  if (insn->kind == OP_CALL) return number == 1;
  const Row *row = row_of(insn);
  return row->operand_count && row->operands[0].kind == KIND_RESULT && insn->rd == number;
}

static bool writes_memory(const Insn *insn) { return insn->kind == OP_ST || row_of(insn)->handler; }

static bool span_is_watched(const NpuTrigger *trigger, Span span) {
  uint64_t high = min_u64(span.high, trigger->address + trigger->length);
  for (uint64_t at = max_u64(span.low, trigger->address); at < high; at++)
    if (!trigger->watched || trigger->watched[at - trigger->address]) return true;
  return false;
}

static bool access_is_watched(const NpuTrigger *trigger, const Access *access) {
  Span whole = {trigger->address, trigger->address + trigger->length}, run;
  if (!(access->mode & ACCESS_WRITE) || !spans_meet(access->bounds, whole)) return false;
  for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
    if (span_is_watched(trigger, run)) return true;
  return false;
}

// `insn` has just been dispatched without a fault, and so the registers still give its operands.
static bool wrote_watched(Debug *debug, const NpuTrigger *trigger, const Insn *insn,
                          const int64_t *x) {
  if (insn->kind == OP_ST) {
    uint64_t address = (uint64_t)x[insn->a] * insn->second + insn->constant;
    return span_is_watched(trigger, (Span){address, address + TYPE_SIZES[insn->src_type]});
  }
  Op op;
  resolve(insn->template, x, &op);
  debug->footprint.count = 0;
  row_of(insn)->handler->footprint(&op, &debug->footprint);
  for (uint32_t i = 0; i < debug->footprint.count; i++)
    if (access_is_watched(trigger, &debug->footprint.items[i])) return true;
  return false;
}

// ---- Triggers

static bool concerns(const NpuTrigger *trigger, const Insn *insn) {
  if (insn->pc < trigger->pc || insn->pc >= trigger->end_pc) return false;
  if (trigger->kind == NPU_AFTER_CHANGE) return writes_register(insn, trigger->address);
  return trigger->kind == NPU_BEFORE || writes_memory(insn);
}

static bool fires(Debug *debug, const NpuTrigger *trigger, const Core *core) {
  const Scalar *scalar = &core->scalar;
  const Previous *previous = &debug->previous[core->index];
  if (trigger->core >= 0 && (uint32_t)trigger->core != core->index) return false;
  if (scalar->instructions < trigger->instructions) return false;
  if (trigger->kind == NPU_BEFORE) {
    if (!concerns(trigger, scalar->next)) return false;
  } else {
    if (!previous->insn || previous->moment.instructions + 1 != scalar->instructions) return false;
    if (!concerns(trigger, previous->insn)) return false;
    if (trigger->kind == NPU_AFTER_CHANGE
            ? scalar->x[trigger->address] == previous->old_value
            : !wrote_watched(debug, trigger, previous->insn, scalar->x))
      return false;
  }
  return trigger->condition < 0 ||
         condition_holds(debug->search.nodes, trigger->condition, core, debug->found.depth);
}

// Of the hits so far, keeps the earliest or the latest: cores do not ask in time order.
static bool look_for_hit(Debug *debug, const Core *core, NpuMoment moment) {
  const NpuSearch *search = &debug->search;
  uint32_t fired[NPU_MAX_FIRED], count = 0;
  for (uint32_t i = 0; i < search->trigger_count && count < NPU_MAX_FIRED; i++)
    if (fires(debug, &search->triggers[i], core)) fired[count++] = i;
  if (!count) return false;
  NpuHit *hit = &debug->found.hit;
  if (hit->fired_count && is_before(moment, hit->moment) == search->find_last) return true;
  const Previous *previous = &debug->previous[core->index];
  *hit = (NpuHit){.fired_count = count,
                  .moment = moment,
                  .previous = previous->moment,
                  .previous_pc = previous->insn ? previous->insn->pc : 0,
                  .old_value = previous->old_value,
                  .depth = debug->found.depth};
  memcpy(hit->fired, fired, count * sizeof(fired[0]));
  return true;
}

static void follow_calls(NpuFound *found, const Insn *insn) {
  if (insn->kind == OP_CALL) found->calls[(uint64_t)found->depth++ % NPU_MAX_CALLS] = insn->pc;
  if (insn->kind == OP_RET) found->depth--;
}

bool debug_before_instruction(Machine *machine, Core *core) {
  Debug *debug = machine->debug;
  const NpuSearch *search = &debug->search;
  const Scalar *scalar = &core->scalar;
  const Insn *insn = scalar->next;
  NpuMoment moment = {scalar->cycle, core->index, scalar->instructions};
  if (!is_before(moment, search->before)) return false;
  if (is_before(search->after, moment) && look_for_hit(debug, core, moment) && !search->find_last)
    return true;
  if (moment.core == search->followed_core && !is_before(moment, search->after))
    follow_calls(&debug->found, insn);
  debug->previous[core->index] =
      (Previous){insn, moment, scalar->x[insn->kind == OP_CALL ? 1 : insn->rd]};
  return false;
}

bool debug_watches_memory(const Machine *machine) { return machine->debug->search.written_length; }

bool debug_after_write(Machine *machine, Core *core, const NpuSite *site, const Footprint *writes) {
  const NpuSearch *search = &machine->debug->search;
  NpuFound *found = &machine->debug->found;
  if (search->writer_core >= 0 && (uint32_t)search->writer_core != core->index) return false;
  Span wanted = {search->written_address, search->written_address + search->written_length}, shared;
  for (const Access *access = writes->items; access < writes->items + writes->count; access++)
    if (access->mode & ACCESS_WRITE && spans_meet(access->bounds, wanted) &&
        region_meets_span(&access->region, wanted, &shared)) {
      found->written = true;
      found->writer = *site;
    }
  return false;
}

// ---- Arming

// A guard holds only for an instruction that is hooked for a single reason.
static void hook(Machine *machine, const Insn *insn, Guard guard) {
  if (!insn) return;
  machine->guards[insn->pc] = insn->run == RUN_HOOK ? (Guard){0} : guard;
  machine->code.insns[insn - machine->code.insns].run = RUN_HOOK;
}

static void set_hooks(Machine *machine, const NpuSearch *search) {
  const Code *code = &machine->code;
  const NpuTrigger *end = search->triggers + search->trigger_count;
  for (const Insn *insn = code->insns; insn <= code->insns + code->count; insn++) {
    if (search->followed_core >= 0 && (insn->kind == OP_CALL || insn->kind == OP_RET))
      hook(machine, insn, (Guard){0});
    for (const NpuTrigger *trigger = search->triggers; trigger < end; trigger++) {
      if (!concerns(trigger, insn)) continue;
      hook(machine, insn, (Guard){trigger->low, trigger->span, trigger->guard});
      if (trigger->kind != NPU_BEFORE)
        hook(machine, insn->kind == OP_CALL ? insn->target : insn + 1, (Guard){0});
    }
  }
}

void debug_free(Debug *debug) {
  if (debug) footprint_free(&debug->footprint);
  free(debug);
}

bool npu_arm(Machine *machine, const NpuSearch *search) {
  Code *code = &machine->code;
  for (uint32_t i = 0; i <= code->count; i++)
    code->insns[i].run = RUN_FIRST_TIME;
  debug_free(machine->debug);
  machine->debug = NULL;
  if (!search) return true;
  size_t size = sizeof(Debug) + machine->core_count * sizeof(Previous);
  Debug *debug = calloc(1, size + (code->words + 1) * sizeof(Guard));
  if (!debug) return false;
  debug->search = *search;
  debug->found.depth = search->depth;
  machine->debug = debug;
  machine->guards = (Guard *)(debug->previous + machine->core_count);
  set_hooks(machine, search);
  return true;
}

const NpuFound *npu_found(const Machine *machine) { return &machine->debug->found; }

void npu_set_lockstep(Machine *machine, bool lockstep) { machine->lockstep = lockstep; }
