// Fixpipe's arithmetic: ReLU, then scaling, then rounding to the destination type.
#pragma once

#include "../handler.h"

// Converts `pieces` rows of 16 sums, which lie `step` bytes apart, into one run of elements.
void convert_sums(NpuSimd simd, const Op *op, uint8_t *dst, const uint8_t *src, int64_t step,
                  int64_t pieces);
