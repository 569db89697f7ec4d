// Fixpipe's arithmetic: ReLU, then the shift, then scaling, then rounding to the destination type.
#pragma once

#include "../quantiser.h"

// Rows of sums, in groups of 16 columns.
typedef struct Conversion {
  int32_t *sums;
  int64_t rows, groups;
  const Quantisers *quantisers; // one for each group; NULL unless the instruction has `scales`
} Conversion;

// Spoils the sums, and returns where the results are: in `results`, or still in place of the sums
// if the type stays the same.
const uint8_t *convert_sums(const HostThread *host, const Op *op, const Conversion *rows,
                            uint8_t *results);
