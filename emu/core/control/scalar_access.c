#include "scalar_access.h"

#include "../check/bounds.h"
#include "../data/batch.h"
#include "../data/undefined.h"

static Actor scalar_actor(const Core *core, NpuSite site, bool stores) {
  const Scalar *scalar = &core->scalar;
  uint32_t tick = stores ? scalar->store_tick : scalar->clock.ticks[STRAND_LOADS];
  return (Actor){site, &scalar->clock, stores ? PIPE_S : STRAND_LOADS, tick + 1, NULL};
}

static NpuSite run_site(const Core *core, const CheckedRange *range) {
  const Insn *insn = range->insn;
  return (NpuSite){core->index,        core->block, insn->pc, core->scalar.passes[insn->counter],
                   core->scalar.order, range->began};
}

static void end_run(Machine *machine, Core *core, CheckedRange *range) {
  const Insn *insn = range->insn;
  bool stores = insn->kind == OP_ST;
  if (range->logged && range->count) {
    Actor actor = scalar_actor(core, run_site(core, range), stores);
    ScalarRun run = {range->first + range->alias_shift, range->step, range->count,
                     TYPE_SIZES[insn->src_type], stores};
    races_check_scalar(machine, core, &actor, &run);
  }
  core->scalar.passes[insn->counter] += range->count;
  range->count = 0;
}

void range_turn(Machine *machine, Core *core, CheckedRange *range, uint64_t address, Cycle cycle) {
  if (range->count == 1) {
    range->step = address - range->first;
    return;
  }
  end_run(machine, core, range);
  range->first = address, range->began = cycle;
}

// While memory is watched, each store has a slice to itself.
static void tell_debugger(Machine *machine, Core *core, const CheckedRange *range) {
  Span bytes = {range->first, range->first + TYPE_SIZES[range->insn->src_type]};
  Access access = {
      region_run(bytes.low, bytes.high - bytes.low), bytes, 0, ACCESS_WRITE, 0, 0, false};
  NpuSite site = run_site(core, range);
  machine->stopping |= debug_after_write(machine, core, &site, &(Footprint){&access, 1, 1, false});
}

void ranges_close_all(Machine *machine, Core *core) {
  for (CheckedRange *range = core->scalar.open_ranges; range; range = range->next_open) {
    if (machine->watching && range->insn->kind == OP_ST) tell_debugger(machine, core, range);
    end_run(machine, core, range);
    range->span = 0;
  }
  core->scalar.open_ranges = NULL;
}

static void narrow(Span *span, Span limit) {
  *span = (Span){max_u64(span->low, limit.low), min_u64(span->high, limit.high)};
}

static Span aligned_around(Span bytes, uint64_t step) {
  return (Span){bytes.low & -step, (bytes.high + step - 1) & -step};
}

static NpuFinding fault_at(NpuKind kind, const Insn *insn, Span bytes) {
  return (NpuFinding){kind, .operand = 1, .writes = insn->kind == OP_ST, .address = bytes.low,
                      .length = bytes.high - bytes.low};
}

static Outcome check_address(Machine *machine, Core *core, const Insn *insn, const Space *space,
                             Span bytes) {
  NpuKind kind;
  if (leaves_named_tensor(machine, insn->constant, bytes.low))
    kind = NPU_OUT_OF_BOUNDS;
  else if (!may_address(&ROWS[insn->kind], 1, space))
    kind = NPU_WRONG_MEMORY;
  else if (!space_holds(space, bytes))
    kind = NPU_OUT_OF_BOUNDS;
  else if (insn->kind == OP_ST && !space_is_writable(space))
    kind = NPU_READ_ONLY;
  else if (!space->data.bytes)
    kind = NPU_SKIPPED_DATA;
  else
    return DONE;
  return scalar_fault(machine, core, fault_at(kind, insn, bytes));
}

// Makes the checks, and returns the bytes for which they would come out the same.
static Span check_range(Machine *machine, Core *core, const Insn *insn, Space *space, Span bytes) {
  Span reach = {space->base, space->base + space->size};
  bool stores = insn->kind == OP_ST, in_gm = space->memory == MEMORY_GM;
  NpuSite site = scalar_site(machine, core);
  if (checks(machine, NPU_BUFFER_OVERRUN) && (!in_gm || insn->buffer != NO_BUFFER)) {
    NpuFinding finding = fault_at(NPU_BUFFER_OVERRUN, insn, bytes);
    finding.site = site;
    narrow(&reach, check_buffer(machine, insn->buffer, finding));
  }
  if (in_gm && machine->coherence && space->may_change) {
    Actor actor = scalar_actor(core, site, stores);
    Span resolved = span_shifted(bytes, space->alias_shift);
    coherence_access(machine, core, &actor, resolved, stores);
    Span line = aligned_around(resolved, machine->chip.dcache.line);
    narrow(&reach, span_shifted(line, -space->alias_shift));
  }
  if (!in_gm) {
    space_fill(space, machine->history, bytes.high - space->base);
    narrow(&reach, (Span){space->base, space->base + space->filled});
  }
  bool journaled = stores && machine->history;
  if (journaled || space->steps) narrow(&reach, aligned_around(bytes, FILL_STEP));
  Access all = {.region = region_run(reach.low, reach.high - reach.low), .bounds = reach};
  if (space->steps) space_fill_around(space, &all);
  if (journaled) {
    space_touch(space, &space->data, 0, machine->history, &all);
    if (space->marks.bytes) space_touch(space, &space->marks, 3, machine->history, &all);
  }
  return reach;
}

Outcome range_open(Machine *machine, Core *core, const Insn *insn, uint64_t address, Cycle *stop) {
  Scalar *scalar = &core->scalar;
  CheckedRange *range = &scalar->ranges[insn->counter];
  Space *space = space_at(machine, core, address);
  unsigned size = TYPE_SIZES[insn->src_type];
  Span bytes = {address, address + size};
  if (check_address(machine, core, insn, space, bytes) != DONE) return NOT_YET;

  bool in_ub = space->memory == MEMORY_UB, stores = insn->kind == OP_ST;
  bool shared = space->memory == MEMORY_GM && space->may_change;
  bool watched = stores && machine->watching;
  Audience audience = shared || watched ? SEEN_BY_ALL : in_ub ? SEEN_BY_PIPES : SEEN_BY_NOBODY;
  if (!has_turn(machine, core, audience)) return NOT_YET;
  *stop = watched ? 0 : min_u64(*stop, turn_ends(machine, core, audience));
  if (shared) batch_flush_gm(machine);
  if (space->memory != MEMORY_GM) batch_flush_core(machine, core);

  if (range->span)
    end_run(machine, core, range);
  else
    range->next_open = scalar->open_ranges, scalar->open_ranges = range;
  Span reach = check_range(machine, core, insn, space, bytes);
  if (UNLIKELY(machine->reaches))
    note_reach(machine, insn->pc, span_shifted(reach, space->alias_shift));
  const NpuChip *chip = &machine->chip;
  uint64_t unaligned =
      chip->limits.aligned_scalars && checks(machine, NPU_CARD_LIMIT) ? size - 1 : 0;
  if (address & unaligned) {
    NpuFinding finding = fault_at(NPU_CARD_LIMIT, insn, bytes);
    finding.reason = NPU_UNALIGNED_SCALAR, finding.site = scalar_site(machine, core);
    report(machine, &finding);
  }
  *range = (CheckedRange){
      .low = reach.low,
      .span = reach.high - size + 1 - reach.low,
      .unaligned = unaligned,
      .next = address,
      .cycles = stores  ? chip->scalar.store
                : in_ub ? chip->scalar.ub_load
                        : chip->dcache.hit_cycles,
      .data = space->data.bytes - (space->base - space->shadow_base),
      .marks = space->marks.bytes,
      .base = space->shadow_base,
      .alias_shift = space->alias_shift,
      .good_marks = machine->options.timing_only ? 0 : UINT16_MAX,
      .logged = machine->races && (in_ub || shared),
      .cached = !in_ub,
      .first = address,
      .began = scalar->cycle,
      .insn = insn,
      .next_open = range->next_open,
  };
  machine->effort -= 50;
  return DONE;
}

Outcome range_bad_marks(Machine *machine, Core *core, CheckedRange *range, uint64_t address) {
  Span bytes = {address, address + TYPE_SIZES[range->insn->src_type]};
  if (machine->options.timing_only)
    return scalar_fault(machine, core, fault_at(NPU_SKIPPED_DATA, range->insn, bytes));
  NpuSite site = scalar_site(machine, core);
  site.pass += range->count;
  report_undefined_read(machine, space_at(machine, core, address), &site, bytes, NPU_PLAIN);
  machine->effort -= 50;
  return DONE;
}

Outcome scalar_dcci(Machine *machine, Core *core, const Insn *insn) {
  Scalar *scalar = &core->scalar;
  const NpuChip *chip = &machine->chip;
  uint64_t address = (uint64_t)scalar->x[insn->a] * insn->second + insn->constant;
  bool one_line = insn->c;
  const Space *space = space_at(machine, core, address);
  if (one_line && (!may_address(&ROWS[OP_DCCI], 0, space) || space->memory == MEMORY_UB))
    return scalar_fault(machine, core, (NpuFinding){NPU_WRONG_MEMORY, .address = address});
  if (machine->coherence && !has_turn(machine, core, SEEN_BY_ALL)) return NOT_YET;
  if (machine->coherence && (!one_line || is_gm(address))) {
    Actor actor = scalar_actor(core, scalar_site(machine, core), true);
    coherence_dcci(machine, core, &actor, one_line ? address + space->alias_shift : 0);
  }
  if (scalar->data_lines && !one_line)
    memset(scalar->data_lines, 0, chip->dcache.size / chip->dcache.line * sizeof(uint64_t));
  else if (scalar->data_lines &&
           *dcache_tag(core, chip, address) == (address | (chip->dcache.line - 1)))
    *dcache_tag(core, chip, address) = 0;
  scalar->passes[insn->counter]++;
  machine->effort -= 50;
  return DONE;
}
