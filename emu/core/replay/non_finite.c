// Finds the instructions that make NaN or inf, and follows their results to the outputs.
//
// It borrows the tags of undefined data. A handler's `propagate` says which source elements each
// result depends on, so running it once for the NaN among the sources, once for the inf and once
// for the finite values tells what went into each result, for any instruction.
//
// A tag ends when its value becomes finite again, as in a sigmoid. Only that of an f16 sum goes on:
// 1 / inf is finite, but wrong.
#include "../check/register_types.h"
#include "../data/origins.h"
#include "../units/floats.h"
#include "effect_bytes.h"
#include "replay.h"

#include <stdlib.h>

// The instruction at work.
typedef struct {
  Machine *machine;
  const NpuSite *site;
  bool sums_halves;
  bool absorbs;          // for its result, inf is as good as the large number that it stands for
  NpuOrigin last_origin; // with `last_tag`, saves a search for each element
  Tag last_tag;
} Step;

static Tag tag_of(Step *step, uint32_t pc, NpuOriginCause cause, Tag parent) {
  NpuOrigin origin = {pc, cause, parent, 0xFF};
  if (!step->last_tag || !same_origin(origin, step->last_origin))
    step->last_origin = origin, step->last_tag = tag_for(step->machine, origin);
  return step->last_tag;
}

static bool spoils_finite_results(const Machine *machine, Tag tag) {
  return tag && origin_of(machine, tag).cause == NPU_SUM_OVERFLOW;
}

static Tag make(Step *step, NpuOriginCause cause, Tag parent) {
  Replay *replay = step->machine->replay;
  Tag tag = tag_of(step, step->site->pc, cause, parent == replay->given ? 0 : parent);
  if (!replay->first_tag || step->site->cycle < replay->first_site.cycle)
    replay->first_tag = tag, replay->first_site = *step->site;
  return tag;
}

// The tag of one result. `from` has, for each class, a tag among the sources of that class; a NaN
// or inf source always has one.
static Tag judge(Step *step, FloatClass result, const Tag from[FLOAT_CLASSES]) {
  const Machine *machine = step->machine;
  Tag nan = from[FLOAT_NAN], infinity = from[FLOAT_INFINITE];
  Tag spoilt = spoils_finite_results(machine, from[FLOAT_FINITE]) ? from[FLOAT_FINITE] : 0;
  bool from_sum = spoils_finite_results(machine, infinity);
  if (result == FLOAT_FINITE) return from_sum && !step->absorbs ? infinity : spoilt;
  if (result == FLOAT_NAN && nan) return nan;
  if (result == FLOAT_NAN && infinity) return make(step, NPU_NAN_FROM_INFINITY, infinity);
  if (result == FLOAT_NAN) return make(step, NPU_MADE_NAN, spoilt);
  if (infinity || nan) return infinity ? infinity : nan;
  return make(step, step->sums_halves ? NPU_SUM_OVERFLOW : NPU_MADE_INFINITY, spoilt);
}

// What a source contributes to `from[wanted]`.
static Tag source_tag(const Replay *replay, FloatClass category, FloatClass wanted, Tag tag) {
  if (category != wanted) return 0;
  return tag || category == FLOAT_FINITE ? tag : replay->given;
}

static void add_source(const Replay *replay, Tag from[FLOAT_CLASSES], FloatClass category,
                       Tag tag) {
  if (!from[category]) from[category] = source_tag(replay, category, category, tag);
}

static Tag without_given(const Replay *replay, Tag tag) { return tag == replay->given ? 0 : tag; }

// ---- The scalar unit

void follow_scalar(Machine *machine, Core *core, ReplayCore *state) {
  const Started *started = &state->started;
  const Insn *insn = started->insn;
  Tag *tags = state->tags;
  if (insn->kind == OP_LD || insn->kind == OP_ST) {
    Space *space = space_at(machine, core, started_address(started));
    uint64_t address = started_address(started);
    if (insn->kind == OP_LD) tags[insn->rd] = space->tagged ? *tags_at(space, address) : 0;
    if (insn->kind == OP_ST && (space->tagged |= tags[insn->b]))
      memset(tags_at(space, address), tags[insn->b], TYPE_SIZES[insn->src_type]);
  } else if (computes_with_floats(insn)) {
    Step step = {machine, &started->site, .absorbs = insn->kind != OP_FDIV && insn->kind != OP_CVT};
    Tag from[FLOAT_CLASSES] = {0};
    add_source(machine->replay, from, float_class(started->a, insn->src_type), tags[insn->a]);
    add_source(machine->replay, from, float_class(started->b, insn->src_type), tags[insn->b]);
    FloatClass result = float_class(core->scalar.x[insn->rd], insn->dst_type);
    tags[insn->rd] = without_given(machine->replay, judge(&step, result, from));
  } else if (insn->kind == OP_GETSPR) {
    tags[insn->rd] = insn->constant >= SPR_KEPT ? core->results.tags[insn->constant - SPR_KEPT] : 0;
  } else if (insn->rd) {
    tags[insn->rd] = tags[insn->a] ? tags[insn->a] : tags[insn->b];
  }
}

// ---- The pipes

static void propagate(Walk writes, const Operands *data) {
  const Op *op = &writes.effect->op;
  Operands tags = locate(writes.machine, writes.core, op, true, data->host);
  TagTable table = {writes.machine, writes.effect->site.pc};
  op_row(op)->handler->propagate(op, &tags, data, &table);
  while (walk_next(&writes))
    writes.space->tagged = true;
}

// The cube sums 16-bit floats in f32, and 8-bit integers in s32.
static int result_type(const Op *op) {
  if (op_row(op)->form != FORM_MMAD) return op->dst_type;
  return is_float(op->src_type) ? TYPE_F32 : TYPE_S32;
}

static int type_read(const Op *op, const Access *access) {
  if (window_index(access->bounds.low) == MEMORY_FB) return TYPE_U64;
  bool is_bias = op_row(op)->form == FORM_MMAD && access->operand == OPERAND(mmad, bias);
  return access->mode & ACCESS_WRITE || is_bias ? result_type(op) : op->src_type;
}

// The other instructions only move bits, or choose among them.
static bool computes(const Op *op) {
  const Row *row = op_row(op);
  if (row->form == FORM_COPY) return op->copy.atomic != ATOMIC_NONE;
  if (row->form != FORM_VECTOR) return row->form == FORM_MMAD || row->form == FORM_FIXPIPE;
  bool is_logic = row->operation == OPERATION_AND || row->operation == OPERATION_OR ||
                  row->operation == OPERATION_NOT;
  return !is_logic && (row->operation || op->dst_type != op->src_type);
}

static bool absorbs(const Op *op) {
  switch (op_row(op)->operation) {
  case OPERATION_MAX:
  case OPERATION_MIN:
  case OPERATION_RELU:
  case OPERATION_ADDRELU:
  case OPERATION_SUBRELU:
  case OPERATION_MADDRELU:
  case OPERATION_EXP: return true;
  default: return false;
  }
}

// Leaves in the sources' tags only what stands for the class `wanted`.
static void select_sources(Walk reads, const Tag *saved, FloatClass wanted) {
  const Replay *replay = reads.machine->replay;
  while (walk_next(&reads)) {
    int type = type_read(&reads.effect->op, reads.access);
    size_t size = is_float(type) ? TYPE_SIZES[type] : 1;
    for (size_t at = 0; at + size <= reads.length; at += size) {
      FloatClass category = float_class_at(reads.at[DATA] + at, type);
      Tag tag = source_tag(replay, category, wanted, saved[reads.offset + at]);
      for (size_t byte = 0; byte < size; byte++)
        reads.at[TAGS][at + byte] = tag;
    }
  }
}

// exp(inf) is what exp gives for any large sum, so past it the overflow matters only as an inf.
static Tag after_exp(Step *step, Tag tag) {
  if (!spoils_finite_results(step->machine, tag)) return tag;
  NpuOrigin origin = origin_of(step->machine, tag);
  return tag_of(step, origin.pc, NPU_MADE_INFINITY, origin.parent);
}

// `by_class` holds, for each class in turn, the tags that `propagate` gave the `bytes` results.
static void tag_results(Walk writes, const Tag *by_class, size_t bytes) {
  Machine *machine = writes.machine;
  const Effect *effect = writes.effect;
  const Op *op = &effect->op;
  const Template *template = code_at(&machine->code, effect->site.pc)->template;
  FloatClass scalar = float_class(op->operands[template->float_operand], template->float_type);
  Step step = {machine, &effect->site, sums_halves(op), .absorbs = absorbs(op)};
  int type = result_type(op);
  size_t size = is_float(type) ? TYPE_SIZES[type] : 1;
  while (walk_next(&writes))
    for (size_t at = 0; at + size <= writes.length; at += size) {
      Tag from[FLOAT_CLASSES];
      for (int category = 0; category < FLOAT_CLASSES; category++)
        from[category] = by_class[category * bytes + writes.offset + at];
      add_source(machine->replay, from, scalar, effect->scalar_tag);
      FloatClass result = float_class_at(writes.at[DATA] + at, type);
      Tag tag = without_given(machine->replay, judge(&step, result, from));
      if (op_row(op)->operation == OPERATION_EXP && result != FLOAT_FINITE)
        tag = after_exp(&step, tag);
      for (size_t byte = 0; byte < size; byte++)
        writes.at[TAGS][at + byte] = tag;
    }
}

static uint8_t *scratch_of(Machine *machine, size_t bytes) {
  Replay *replay = machine->replay;
  if (bytes > replay->scratch_bytes || !replay->scratch) {
    free(replay->scratch);
    replay->scratch_bytes = 2 * bytes + 1;
    replay->scratch = malloc(replay->scratch_bytes);
  }
  machine->arena.exhausted |= !replay->scratch;
  return replay->scratch;
}

// Returns whether the results may have tags. If not, their old tags are still to be cleared.
static bool follow_computation(Walk reads, Walk writes, const Operands *data, bool tagged) {
  const Op *op = &reads.effect->op;
  size_t written = bytes_in(writes);
  uint8_t *before = scratch_of(reads.machine, (2 + FLOAT_CLASSES) * written + bytes_in(reads));
  if (!before) return false;
  uint8_t *after = before + written, *by_class = after + written;
  Tag *source_tags = by_class + FLOAT_CLASSES * written;

  save(writes, DATA, before);
  op_row(op)->handler->execute(op, data);
  if (!tagged && !has_non_finite(writes, result_type(op))) return false;

  // The results may have replaced the sources, which have to be looked at again.
  save(writes, DATA, after);
  restore(writes, DATA, before);
  save(reads, TAGS, source_tags);
  for (int category = 0; category < FLOAT_CLASSES; category++) {
    select_sources(reads, source_tags, category);
    propagate(writes, data);
    save(writes, TAGS, by_class + category * written);
  }
  restore(reads, TAGS, source_tags);
  restore(writes, DATA, after);
  tag_results(writes, by_class, written);
  return true;
}

// vdup, vsels and the fills put a register's value in place, and `propagate` gives that no tag.
static void tag_copies_of_scalar(Walk writes) {
  const Effect *effect = writes.effect;
  const Template *template = code_at(&writes.machine->code, effect->site.pc)->template;
  const int64_t *value = &effect->op.operands[template->float_operand];
  size_t size = TYPE_SIZES[template->float_type];
  while (walk_next(&writes))
    for (size_t at = 0; at + size <= writes.length; at += size)
      if (!memcmp(writes.at[DATA] + at, value, size)) {
        memset(writes.at[TAGS] + at, effect->scalar_tag, size);
        writes.space->tagged = true;
      }
}

// The register `sum` or `extreme` depends on all that its instruction reads. This comes first,
// because the results may replace the sources.
static void find_source_tags(Walk reads, Tag from[FLOAT_CLASSES]) {
  int type = reads.effect->op.src_type;
  while (walk_next(&reads))
    for (size_t at = 0; at < reads.length; at += TYPE_SIZES[type])
      add_source(reads.machine->replay, from, float_class_at(reads.at[DATA] + at, type),
                 reads.at[TAGS][at]);
}

static void tag_register(Walk reads, const Tag from[FLOAT_CLASSES]) {
  const Op *op = &reads.effect->op;
  ResultRegisters *results = &reads.core->results;
  unsigned index = (is_total(op) ? SPR_SUM : SPR_EXTREME) - SPR_KEPT;
  Step step = {reads.machine, &reads.effect->site, sums_halves(op), .absorbs = absorbs(op)};
  Tag tag = judge(&step, float_class(results->values[index], op->src_type), from);
  results->tags[index] = without_given(reads.machine->replay, tag);
}

void follow_non_finite(Machine *machine, Core *core, const Effect *effect, const Operands *data) {
  const Op *op = &effect->op;
  Walk reads = walk_of(machine, core, effect, ACCESS_READ);
  Walk writes = walk_of(machine, core, effect, ACCESS_WRITE);
  bool tagged = has_tags(reads), to_register = op_row(op)->results && op_row(op)->shape;
  Tag from[FLOAT_CLASSES] = {0};
  if (to_register) find_source_tags(reads, from);
  if (computes(op)) {
    if (!follow_computation(reads, writes, data, tagged || effect->scalar_tag))
      fill_tags(writes, 0);
  } else {
    // Comparing with an overflowed sum gives the right answer.
    bool compares = op_row(op)->shape == SHAPE_COMPARE;
    if (tagged && !compares)
      propagate(writes, data);
    else
      fill_tags(writes, 0);
    op_row(op)->handler->execute(op, data);
    if (effect->scalar_tag && !compares) tag_copies_of_scalar(writes);
  }
  if (to_register) tag_register(reads, from);
  fill_tags(walk_of(machine, core, effect, ACCESS_UNDEFINED), 0);
}
