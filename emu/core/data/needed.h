// What a timing-only run must compute after all, because the scalar unit reads it.
//
// The caller lists those address ranges in NpuLaunch.needed. Every instruction that writes into one
// is computed, so their bytes are always right. If such an instruction, or a scalar load, reads
// bytes that may not be, the run ends with NPU_SKIPPED_DATA, and the caller tries a longer list.
#pragma once

#include "../machine.h"

// Address 0 stands for the vector unit's result registers. The list is in order of address.
static inline bool needs_results(const Machine *machine) {
  return machine->launch.needed_count && machine->launch.needed[0].address == 0;
}

bool writes_needed(const Machine *machine, const Op *op, const Footprint *footprint);

// Whether the run applies the data effect of an instruction with this footprint.
static inline bool computes(const Machine *machine, const Op *op, const Footprint *footprint) {
  return !machine->options.timing_only ||
         (machine->launch.needed_count && writes_needed(machine, op, footprint));
}

// The first read of the footprint that a timing-only run has no right data for, or NULL.
const Access *first_skipped_read(const Machine *machine, const Footprint *footprint);
