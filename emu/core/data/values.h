// The checks that look at the numbers that an effect reads or writes.
#pragma once

#include "effect.h"

// unsorted-input: call just before a vmrgsort is applied.
void check_sorted(Machine *machine, Core *core, const Effect *effect);

static inline bool quantises(const Op *op) {
  return op->dst_size == 1 &&
         (op_row(op)->form == FORM_FIXPIPE || op_row(op)->shape == SHAPE_DEQUANTISE);
}

// type-mismatch: call just before an instruction that quantises is applied.
void check_scale_words(Machine *machine, Core *core, const Effect *effect);

// non-finite: call just after an f16 sum is applied. An inf among its results is only a hint, for
// it may have been among the sources too; a replay decides.
void look_for_overflow(Machine *machine, Core *core, const Effect *effect);
