// How the parts of control/ call each other.
//
// Every action has a key: its cycle, then its core, then its place in Core.wake. The results are
// those of doing all actions in that order. For speed the scheduler uses lookahead: a core runs
// ahead of the others, and a scalar unit ahead of its pipes, until its next action that they can
// see.
#pragma once

#include "../check/check.h"
#include "../debug/hooks.h"
#include "../profile/hooks.h"
#include "../tensors.h"
#include "cross_flags.h"
#include "ordering.h"

// ---- scheduler.c

void start_first_blocks(Machine *machine);

// Lets a blocked scalar unit try again, at `cycle` or at its own later time.
void wake_scalar(Machine *machine, Core *core, Cycle cycle);

// Lets one core's pipes finish all they can, while its scalar unit and the other cores stand
// still. That is not what the run would do: take a checkpoint first, and restore it afterwards.
void settle_core(Machine *machine, Core *core);

// Ends the run at `cycle`, unless something else ends it sooner.
void raise_fault(Core *core, Cycle cycle, NpuFinding fault);

static inline Cycle next_pipe_action(const Core *core) {
  Cycle earliest = NEVER;
  for (int pipe = PIPE_V; pipe < PIPES; pipe++)
    earliest =
        min_u64(earliest, min_u64(core->wake[WAKE_RETIRE + pipe], core->wake[WAKE_ISSUE + pipe]));
  return earliest;
}

// ---- blocks.c

void start_block(Machine *machine, Core *core, uint32_t block, Cycle cycle);
// Returns the first core of the block once all the block's cores have ended, else NULL.
Core *end_block(Machine *machine, Core *core);
void finish_run(Machine *machine);

// ---- scalar.c

// Runs instructions until the scalar unit blocks or must let others catch up.
void scalar_run(Machine *machine, Core *core);

// What came of trying an instruction. Unless it is DONE, the slice ends before the instruction.
typedef enum { DONE, NOT_YET } Outcome;

// Who can see an action. They must catch up before it is done.
typedef enum { SEEN_BY_NOBODY, SEEN_BY_PIPES, SEEN_BY_ALL } Audience;

// The cycle before which the scalar unit may do such an action.
static inline Cycle turn_ends(const Machine *machine, const Core *core, Audience audience) {
  if (audience == SEEN_BY_NOBODY) return NEVER;
  return min_u64(next_pipe_action(core), audience == SEEN_BY_ALL ? machine->horizon : NEVER);
}

static inline bool has_turn(const Machine *machine, Core *core, Audience audience) {
  if (core->scalar.cycle < turn_ends(machine, core, audience)) return true;
  core->scalar.needs_turn = audience == SEEN_BY_ALL;
  return false;
}

static inline Outcome block_scalar(Core *core, NpuActivity why, int src, int dst, int id) {
  Scalar *scalar = &core->scalar;
  scalar->state = SCALAR_BLOCKED;
  scalar->blocked = why;
  scalar->hook_passed = scalar->instructions + 1; // a hook set later must not stop its retry
  scalar->src = src, scalar->dst = dst, scalar->id = id;
  return NOT_YET;
}

// The instruction that the scalar unit is at.
NpuSite scalar_site(const Machine *machine, const Core *core);

// Faults at the instruction that the scalar unit is at.
Outcome scalar_fault(Machine *machine, Core *core, NpuFinding fault);

// ---- icache.c

ICache *icache_create(Arena *arena, const NpuChip *chip);
// Fills it with the first lines of the code, as a launch of the same code leaves it.
void icache_preload(ICache *icache, const NpuChip *chip, uint32_t lines);
// The cycle at which the line is there to be read.
Cycle icache_fetch(ICache *icache, const NpuChip *chip, uint32_t line, Cycle now);
uint64_t icache_misses(const ICache *icache);
// The cycles that all fetches so far have waited.
Cycle icache_waits(const ICache *icache);

// ---- dispatch.c

// Fills in the operands that registers give. False if one is out of range.
ALWAYS_INLINE bool resolve(const Template *template, const int64_t *x, Op *op) {
  const Row *row = &ROWS[template->op.opcode];
  // Flags are the commonest instructions, and have few operands.
  if (row->handler)
    *op = template->op;
  else
    memcpy(op, &template->op, offsetof(Op, operands) + sizeof op->flag);
  for (uint32_t index = 0; index < template->variable_count; index++) {
    Affine value = template->variables[index];
    op->operands[value.operand] = (uint64_t)x[value.reg] * value.scale + value.offset;
  }
  return row->complete(op);
}

Outcome dispatch(Machine *machine, Core *core, const Insn *insn);
// DONE once every queue is empty.
Outcome drain(Core *core);

// ---- pipes.c

void schedule_issue(Core *core, int pipe);
void issue(Machine *machine, Core *core, int pipe);
void retire(Machine *machine, Core *core, int pipe);

// The footprint is valid until the next call.
static inline const Footprint *footprint_of(Machine *machine, const Op *op) {
  machine->footprint.count = 0;
  ROWS[op->opcode].handler->footprint(op, &machine->footprint);
  return &machine->footprint;
}

static inline void prefetch_entry(const Entry *entry) {
  for (int line = 0; line < 3; line++)
    __builtin_prefetch((const char *)entry + 64 * line);
}

// Lets a blocked pipe try again at `cycle`.
static inline void wake_pipe(Core *core, int pipe, Cycle cycle) {
  core->queues[pipe].blocked = NPU_IDLE;
  core->wake[WAKE_ISSUE + pipe] = cycle;
}

// ---- pending_races.c

// Looks for races among what a fault at `end` leaves unfinished on a core.
void check_pending_races(Machine *machine, Core *core, Cycle end);

// ---- flags.c

// The flag that a set_flag or wait_flag names, or NULL if memory runs out.
static inline Flag *flag_of(Machine *machine, Core *core, const Op *op) {
  Flag **flags = &core->flags[op->flag.src][op->flag.dst];
  if (UNLIKELY(!*flags)) *flags = arena_alloc(&machine->arena, EVENT_IDS * sizeof(Flag));
  return *flags ? &(*flags)[op->flag.id] : NULL;
}

// Sets the flag, or returns false if it is still up. Clears `early` after reporting a double set.
bool flag_set(Machine *machine, Core *core, const Op *op, const NpuSite *site, bool *early,
              const Clock *clock, Cycle now, Cycle finished);
// The cycle from which the flag is up, or NEVER. If that is not after `now`, clears the flag.
Cycle flag_wait(Machine *machine, Core *core, const Op *op, Clock *clock, uint32_t tick, Cycle now);
void flags_end_block(Machine *machine, Core *core);
void flags_start_block(Core *core);

// ---- unit_flags.c

Unit *units_create(Arena *arena, const NpuChip *chip);
void units_reset(Unit *units, const NpuChip *chip);
bool uses_unit_flags(const Op *op);
// The cycle from which the entry's units are in the state that it needs, or NEVER. If that is
// not after the core's time, their release is joined into `clock`, and `overlap` gets the cycles
// for which the entry could already have been following its partner through them.
Cycle units_wait(Core *core, const Op *op, Cycle ready, Clock *clock, Cycle *overlap);
void units_hand_over(Core *core, const Entry *entry, int pipe);
// Reports the units that are still full.
void units_end_block(Machine *machine, const Core *core);
Unit *units_copy(Arena *arena, const NpuChip *chip, const Unit *units);
// Does units_wait and units_hand_over without time, on a copy. False if the entry must wait.
bool units_dry_run(const Core *core, Unit *units, const Entry *entry, int pipe, Clock *clock);
