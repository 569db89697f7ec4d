// Unit flags: one bit for each 512 bytes of L0C, by which mmad and Fixpipe hand it to each other.
// Like a flag, a unit changes when the instruction starts, with effect from its completion.
#include "control.h"

enum { UNIT_BYTES = 512, L0C_ROW_BYTES = 64, HAND_OVER = 3 };

struct Unit {
  bool full;
  Cycle began, done; // the instruction that handed it over
  Clock clock;
  uint32_t pc, pass;
};

// `groups` stretches of L0C, one for each column group of each matrix. Both sides count whole
// fractals.
typedef struct {
  uint64_t offset, length, stride, groups;
  bool needs_full;
  uint64_t groups_per_matrix, matrix_stride;
} Claim;

Unit *units_create(Arena *arena, const NpuChip *chip) {
  return arena_alloc(arena, chip->memory.l0c / UNIT_BYTES * sizeof(Unit));
}

void units_reset(Unit *units, const NpuChip *chip) {
  memset(units, 0, chip->memory.l0c / UNIT_BYTES * sizeof(Unit));
}

static int64_t unit_flag_of(const Op *op) {
  if (op->opcode == OP_MMAD) return op->mmad.m && op->mmad.k && op->mmad.n ? op->mmad.unit_flag : 0;
  if (op_row(op)->form != FORM_FIXPIPE) return 0;
  return op->fixpipe.m && op->fixpipe.n && fixpipe_batch(op) ? op->fixpipe.unit_flag : 0;
}

bool uses_unit_flags(const Op *op) { return unit_flag_of(op); }

static Claim claim_of(const Core *core, const Op *op) {
  uint64_t base = core->memories[MEMORY_L0C].base;
  if (op->opcode == OP_MMAD) {
    uint64_t rows = align_up_i64(op->mmad.m, 16) * ceil_div_i64(op->mmad.n, 16);
    return (Claim){op->mmad.c - base, rows * L0C_ROW_BYTES, 0, 1, false, 1, 0};
  }
  uint64_t groups = ceil_div_i64(op->fixpipe.n, 16);
  return (Claim){.offset = op->fixpipe.src - base,
                 .length = align_up_i64(op->fixpipe.m, 16) * L0C_ROW_BYTES,
                 .stride = op->fixpipe.src_rows * L0C_ROW_BYTES,
                 .groups = groups * fixpipe_distinct_sources(op),
                 .needs_full = true,
                 .groups_per_matrix = groups,
                 .matrix_stride = op->fixpipe.src_batch_stride};
}

static Unit *units_in(const Core *core, Unit *units, Claim claim, uint64_t group, Unit **end) {
  uint64_t low = claim.offset + group / claim.groups_per_matrix * claim.matrix_stride +
                 group % claim.groups_per_matrix * claim.stride;
  uint64_t high = min_u64(low + claim.length, core->memories[MEMORY_L0C].size);
  *end = units + ceil_div_i64(high, UNIT_BYTES);
  return units + low / UNIT_BYTES;
}

// The unit of the claim that was handed over last, or NULL if some are not in the state it needs.
// One pipe handed them all over, so the last one's clock covers the others.
static const Unit *last_handed_over(const Core *core, Unit *units, Claim claim) {
  int giver = claim.needs_full ? PIPE_M : PIPE_FIX;
  const Unit *last = NULL;
  for (uint64_t group = 0; group < claim.groups; group++)
    for (Unit *end, *unit = units_in(core, units, claim, group, &end); unit < end; unit++) {
      if (unit->full != claim.needs_full) return NULL;
      if (!last || unit->clock.ticks[giver] > last->clock.ticks[giver]) last = unit;
    }
  return last;
}

// Flips the entry's units if its unit flag says so, and returns whether it did.
static bool hand_over(const Core *core, Unit *units, const Entry *entry, int pipe,
                      const Clock *clock) {
  if (unit_flag_of(&entry->op) != HAND_OVER) return false;
  Claim claim = claim_of(core, &entry->op);
  Unit handed = {!claim.needs_full, entry->started,  entry->done, order_release(clock, entry, pipe),
                 entry->site.pc,    entry->site.pass};
  for (uint64_t group = 0; group < claim.groups; group++)
    for (Unit *end, *unit = units_in(core, units, claim, group, &end); unit < end; unit++)
      *unit = handed;
  return true;
}

Cycle units_wait(Core *core, const Op *op, Cycle ready, Clock *clock, Cycle *overlap) {
  const Unit *last = last_handed_over(core, core->units, claim_of(core, op));
  if (!last) return NEVER;
  if (last->done > core->now) return last->done;
  order_acquire(clock, &last->clock);
  *overlap = last->done - min_u64(last->done, max_u64(ready, last->began));
  return last->done;
}

void units_hand_over(Core *core, const Entry *entry, int pipe) {
  if (!hand_over(core, core->units, entry, pipe, &entry->clock)) return;
  int partner = pipe == PIPE_M ? PIPE_FIX : PIPE_M;
  if (core->queues[partner].blocked == NPU_WAITS_FOR_UNITS) wake_pipe(core, partner, entry->done);
}

void units_end_block(Machine *machine, const Core *core) {
  const Space *l0c = &core->memories[MEMORY_L0C];
  const Unit *units = core->units, *end = units + l0c->size / UNIT_BYTES;
  for (const Unit *first = units, *last; first < end; first = last) {
    for (last = first + 1; last < end && last->full == first->full && last->pc == first->pc;)
      last++;
    if (!first->full) continue;
    NpuSite site = {core->index, core->block, first->pc, first->pass, 0, first->began};
    report(machine, &(NpuFinding){NPU_FLAG_LEFT_SET, NPU_UNITS_FULL, .site = site,
                                  .address = l0c->base + (first - units) * UNIT_BYTES,
                                  .length = (last - first) * UNIT_BYTES});
  }
}

Unit *units_copy(Arena *arena, const NpuChip *chip, const Unit *units) {
  Unit *copy = units_create(arena, chip);
  return copy ? memcpy(copy, units, chip->memory.l0c / UNIT_BYTES * sizeof(Unit)) : NULL;
}

bool units_dry_run(const Core *core, Unit *units, const Entry *entry, int pipe, Clock *clock) {
  const Unit *last = last_handed_over(core, units, claim_of(core, &entry->op));
  if (!last) return false;
  order_acquire(clock, &last->clock);
  hand_over(core, units, entry, pipe, clock);
  return true;
}
