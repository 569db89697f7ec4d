// Cross-core flags: counters by which the cores of a group, or of the whole launch, signal.
#pragma once

#include "../machine.h"

// Whether a tick of another core's block happens before `clock`, which belongs to `core`. For the
// core's own block, compare with clock->ticks.
bool cross_knows(const Machine *machine, const Core *core, const Clock *clock, uint32_t other_core,
                 uint32_t other_block, unsigned strand, uint32_t tick);

bool cross_create(Machine *machine);
void cross_set(Machine *machine, Core *core, const Entry *entry, int pipe);
// The cycle from which the counter is up, or NEVER. If that is not after the scalar unit's time,
// lowers it.
Cycle cross_wait(Machine *machine, Core *core, unsigned id);
unsigned cross_counter(const Core *core, unsigned id);
// Reports the signals that no wait took, and clears them.
void cross_end_block(Machine *machine, Core *core);
