// Follows undefined bytes through the data, and reports them only where they matter.
//
// It uses two shadow memories. A mark for each byte says whether it is defined, and an instruction
// whose sources are all defined just marks its results. Otherwise its handler runs over the tags,
// which say where each undefined byte came from.
#pragma once

#include "effect.h"

// Call just before the effect is applied.
void follow_undefined(Machine *machine, Core *core, const Effect *effect, const Operands *data);

// Reports the first undefined byte that goes to a register or a gather's offset, if there is one.
bool report_undefined_read(Machine *machine, const Space *space, const NpuSite *site, Span bytes,
                           NpuReason reason);

void report_unwritten_outputs(Machine *machine);
