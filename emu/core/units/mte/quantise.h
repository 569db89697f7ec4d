// Fixpipe's arithmetic: ReLU, then scaling, then rounding to the destination type.
#pragma once

#include "../handler.h"

// Converts `count` sums, a multiple of 16, and spoils them. Returns where the results are:
// in `results`, or still in `sums` if the type stays the same.
const uint8_t *convert_sums(NpuSimd simd, const Op *op, int32_t *sums, uint8_t *results,
                            int64_t count);
