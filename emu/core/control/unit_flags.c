// Unit flags: one bit for each 512 bytes of L0C, by which mmad and Fixpipe hand it to and fro.
// Like a flag, a unit changes when the instruction starts, with effect from its completion.
#include "control.h"

enum { UNIT_BYTES = 512, L0C_ROW_BYTES = 64, HAND_OVER = 3 };

struct Unit {
  bool full;
  Cycle began, done; // the instruction that handed it over
  Clock clock;
};

// `groups` stretches of L0C, one for each column group. Both sides count whole fractals.
typedef struct {
  uint64_t offset, length, stride, groups;
  bool needs_full;
} Claim;

Unit *units_create(Arena *arena, const NpuChip *chip) {
  return arena_alloc(arena, chip->memory.l0c / UNIT_BYTES * sizeof(Unit));
}

void units_reset(Unit *units, const NpuChip *chip) {
  memset(units, 0, chip->memory.l0c / UNIT_BYTES * sizeof(Unit));
}

static int64_t unit_flag_of(const Op *op) {
  if (op->opcode == OP_MMAD) return op->mmad.m && op->mmad.k && op->mmad.n ? op->mmad.unit_flag : 0;
  if (ROWS[op->opcode].pipe != PIPE_FIX) return 0;
  return op->fixpipe.m && op->fixpipe.n ? op->fixpipe.unit_flag : 0;
}

bool uses_unit_flags(const Op *op) { return unit_flag_of(op); }

static Claim claim_of(const Core *core, const Op *op) {
  uint64_t base = core->memories[MEMORY_L0C].base;
  if (op->opcode == OP_MMAD) {
    uint64_t rows = align_up_i64(op->mmad.m, 16) * ceil_div_i64(op->mmad.n, 16);
    return (Claim){op->mmad.c - base, rows * L0C_ROW_BYTES, 0, 1, false};
  }
  return (Claim){op->fixpipe.src - base, align_up_i64(op->fixpipe.m, 16) * L0C_ROW_BYTES,
                 op->fixpipe.src_rows * L0C_ROW_BYTES, ceil_div_i64(op->fixpipe.n, 16), true};
}

static Unit *units_in(const Core *core, Unit *units, Claim claim, uint64_t group, Unit **end) {
  uint64_t low = claim.offset + group * claim.stride;
  uint64_t high = min_u64(low + claim.length, core->memories[MEMORY_L0C].size);
  *end = units + ceil_div_i64(high, UNIT_BYTES);
  return units + low / UNIT_BYTES;
}

Cycle units_wait(Core *core, const Op *op, Cycle ready, Clock *clock, Cycle *overlap) {
  Claim claim = claim_of(core, op);
  const Unit *last = NULL;
  for (uint64_t group = 0; group < claim.groups; group++)
    for (Unit *end, *unit = units_in(core, core->units, claim, group, &end); unit < end; unit++) {
      if (unit->full != claim.needs_full) return NEVER;
      if (!last || unit->done > last->done) last = unit;
    }
  if (last->done > core->now) return last->done;
  // All were handed over by one pipe, so the last to be knows the most.
  clock_join(clock, &last->clock);
  *overlap = last->done - min_u64(last->done, max_u64(ready, last->began));
  return last->done;
}

static void hand_over(const Core *core, Unit *units, Claim claim, Unit handed) {
  for (uint64_t group = 0; group < claim.groups; group++)
    for (Unit *end, *unit = units_in(core, units, claim, group, &end); unit < end; unit++)
      *unit = handed;
}

void units_hand_over(Core *core, const Entry *entry, int pipe) {
  if (unit_flag_of(&entry->op) != HAND_OVER) return;
  Claim claim = claim_of(core, &entry->op);
  hand_over(core, core->units, claim,
            (Unit){!claim.needs_full, entry->started, entry->done, published_by(entry, pipe)});
  int partner = pipe == PIPE_M ? PIPE_FIX : PIPE_M;
  if (core->queues[partner].blocked == NPU_WAITS_FOR_UNITS) wake_pipe(core, partner, entry->done);
}

Unit *units_copy(Arena *arena, const NpuChip *chip, const Unit *units) {
  Unit *copy = units_create(arena, chip);
  return copy ? memcpy(copy, units, chip->memory.l0c / UNIT_BYTES * sizeof(Unit)) : NULL;
}

bool units_rehearse(const Core *core, Unit *units, const Entry *entry, int pipe, Clock *clock) {
  Claim claim = claim_of(core, &entry->op);
  Clock known = *clock;
  for (uint64_t group = 0; group < claim.groups; group++)
    for (Unit *end, *unit = units_in(core, units, claim, group, &end); unit < end; unit++) {
      if (unit->full != claim.needs_full) return false;
      clock_join(&known, &unit->clock);
    }
  *clock = known;
  known.ticks[pipe] = entry->tick;
  if (unit_flag_of(&entry->op) == HAND_OVER)
    hand_over(core, units, claim, (Unit){!claim.needs_full, .clock = known});
  return true;
}
