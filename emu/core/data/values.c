#include "values.h"

#include "../check/findings.h"
#include "../units/floats.h"
#include "../units/mte/pieces.h"
#include "../units/quantiser.h"

enum { LISTS = 4, RECORD_BYTES = 8 };

// False if the score is undefined. Without marks, the bytes that nothing wrote are still 0xFF.
static bool read_score(const Space *space, uint64_t address, int type, float *score) {
  const uint8_t *bytes = space->data.bytes + (address - space->base);
  *score = type == TYPE_F32 ? bits_to_f32(load_u32(bytes)) : f16_to_f32(load_u16(bytes));
  if (!space->marks.bytes) return load_u16(bytes + TYPE_SIZES[type] - 2) != UINT16_MAX;
  return mark_at(space, address - space->shadow_base);
}

// Scores descend, with every NaN first.
static void check_list(Machine *machine, const Space *space, const Effect *effect, unsigned operand,
                       uint64_t start, int64_t records) {
  float previous = bits_to_f32(F32_NAN), score;
  for (int64_t record = 0; record < records; record++) {
    uint64_t address = start + record * RECORD_BYTES;
    if (!read_score(space, address, effect->op.src_type, &score)) continue;
    if (previous == previous && !(score <= previous)) {
      report(machine, &(NpuFinding){NPU_UNSORTED_INPUT, .site = effect->site, .operand = operand,
                                    .address = address, .length = RECORD_BYTES,
                                    .order = {record, score, previous}});
      return;
    }
    previous = score;
  }
}

void check_sorted(Machine *machine, Core *core, const Effect *effect) {
  const Op *op = &effect->op;
  const int64_t *lengths = &op->operands[OPERAND(merge, len0)];
  int64_t lists = 0;
  for (unsigned list = 0; list < LISTS; list++)
    lists += lengths[list] != 0;
  // A single list is only copied.
  for (int64_t repeat = 0; lists > 1 && repeat < op->merge.repeat; repeat++)
    for (unsigned list = 0; list < LISTS; list++) {
      unsigned operand = OPERAND(merge, src0) + list;
      uint64_t start = op->operands[operand] + repeat * LISTS * lengths[0] * RECORD_BYTES;
      check_list(machine, &core->memories[MEMORY_UB], effect, operand, start, lengths[list]);
    }
}

void check_scale_words(Machine *machine, Core *core, const Effect *effect) {
  const Op *op = &effect->op;
  bool is_fixpipe = op_row(op)->form == FORM_FIXPIPE;
  unsigned operand = is_fixpipe ? OPERAND(fixpipe, scales) : OPERAND(vector, extra);
  if (!(op->given >> operand & 1)) return;
  const Space *space = space_at(machine, core, op->operands[operand]);
  int64_t used = is_fixpipe ? op->fixpipe.n : QUANTISER_COLUMNS;
  for (int64_t column = 0; column < used; column++) {
    uint64_t address = op->operands[operand] + column * sizeof(uint64_t), word;
    memcpy(&word, space->data.bytes + (address - space->base), sizeof word);
    // Without marks, a word that nothing wrote still has all its bits set.
    bool is_defined = space->marks.bytes
                          ? mark_at(space, address + SIGNED_BIT / 8 - space->shadow_base)
                          : word != UINT64_MAX;
    // Unused lanes of a vdeq often have a word of zero.
    if (!is_defined || !word || (word >> SIGNED_BIT & 1) == (op->dst_type == TYPE_S8)) continue;
    report(machine, &(NpuFinding){NPU_TYPE_MISMATCH, NPU_SCALE_WORD, .site = effect->site,
                                  .operand = operand, .address = address, .length = sizeof word});
    return;
  }
}

ALWAYS_INLINE void find_infinity(const uint8_t *bytes, size_t count, uint16_t *found) {
  uint16_t any = 0;
  for (size_t index = 0; index < count; index++)
    any |= -((load_u16(bytes + 2 * index) & (F16_SIGN - 1)) == F16_INFINITY);
  *found |= any;
}
PER_SIMD(find_infinity, (const uint8_t *bytes, size_t count, uint16_t *found),
         (bytes, count, found));

void look_for_overflow(Machine *machine, Core *core, const Effect *effect) {
  uint16_t found = is_total(&effect->op) && float_class(core->results.values[SPR_SUM - SPR_KEPT],
                                                        TYPE_F16) == FLOAT_INFINITE;
  for (uint32_t index = 0; index < effect->access_count; index++) {
    const Access *access = &effect->accesses[index];
    if (!(access->mode & ACCESS_WRITE)) continue;
    const Space *space = space_of(machine, core, access);
    Span run;
    for (Runs runs = runs_of(&access->region); runs_next(&runs, &run);)
      machine->kernels.find_infinity(space->data.bytes + (run.low - space->base),
                                     (run.high - run.low) / 2, &found);
  }
  if (found) machine->sum_gave_infinity = true;
}
