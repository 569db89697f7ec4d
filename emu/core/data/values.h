// The checks that look at the numbers that an effect reads or writes.
#pragma once

#include "effect.h"

// unsorted-input: call just before a vmrgsort is applied.
void check_sorted(Machine *machine, Core *core, const Effect *effect);

// non-finite: call just after an f16 sum is applied. An inf among its results is only a hint, for
// it may have been among the sources too; a replay decides.
void look_for_overflow(Machine *machine, Core *core, const Effect *effect, NpuSimd simd);
