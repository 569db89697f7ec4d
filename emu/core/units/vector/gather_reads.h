// What a gather reads from its source, which only its offsets can tell.
#pragma once

#include "plan.h"

// Of the offsets of the enabled lanes.
typedef struct {
  uint32_t lowest, highest;
  uint32_t any_bits; // all of them, ored
} Survey;

Survey survey_offsets(const Plan *plan, const Operands *data);

// The `indirect` of both gathers.
bool add_gather_reads(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad);
