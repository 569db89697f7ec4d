// The vector unit's arithmetic is written once, on *packs* of 32-bit lanes, and compiled for each
// kind of host. portable.c, avx2.c and avx512.c each set the width of a pack, supply the few
// operations that C's vector types lack, and include all.h. Every step is an exact IEEE or integer
// operation, so all three give the same bits.
#pragma once

#include "../../simd.h"
#include "../walk.h"

typedef struct Kernels {
  Kernel *floats, *integers, *logic, *copy, *convert, *compare, *select, *reduce, *sum;
} Kernels;

extern const Kernels PORTABLE_KERNELS, AVX2_KERNELS, AVX512_KERNELS;

static inline const Kernels *kernels(const Operands *operands) {
  return operands->host->kernels->vector;
}

// A lane at a time: from and to s64, and from s32 to f32 in any rounding mode.
Kernel convert_wide;
