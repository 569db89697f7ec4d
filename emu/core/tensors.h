// Gives a launch's tensors their Spaces. A tensor is private to the launch, or lies in an
// allocation of a device, where it may share bytes with other tensors.
#pragma once

#include "machine.h"

// Each is false if memory runs out.
bool create_tensors(Machine *machine);
bool create_shadow(Machine *machine, Space *space);

// A timing-only run keeps only the memories that a scalar load could depend on.
bool keeps_data(const Machine *machine, int memory);

// An output is filled with 0xFF lazily, as the run reaches it. This fills all that is left.
void fill_outputs(Machine *machine);

const Footprint *resolve_aliases(Machine *machine, const Footprint *footprint);

// The footprint with one address for each byte of GM, whichever tensor it was reached through.
// Whatever compares two accesses uses this. It is valid until the next call.
static inline const Footprint *without_aliases(Machine *machine, const Footprint *footprint) {
  return UNLIKELY(machine->has_aliases) ? resolve_aliases(machine, footprint) : footprint;
}
