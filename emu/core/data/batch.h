// The data effects of completed instructions, put off and then applied a core at a time.
//
// Cores meet only in GM, and a batch never holds two cores' accesses to one byte of it unless
// both read. So its cores can be taken in any order, on any threads, with the result of applying
// each effect at once. Keeping to one core also keeps its memories in the host's cache.
#pragma once

#include "../machine.h"

Batch *batch_create(Machine *machine);
void batch_destroy(Batch *batch);

void batch_add(Machine *machine, Core *core, const Entry *entry, const Footprint *footprint);
// For an instruction that touches no byte but still writes result registers, as a sum of no lanes.
void batch_apply_empty(Machine *machine, Core *core, const Op *op);
// The core's memories become new, for its next block.
void batch_add_reset(Machine *machine, Core *core);

void batch_flush(Machine *machine);
// Brings one core's own memories, or all of GM, up to date.
void batch_flush_core(Machine *machine, Core *core);
void batch_flush_gm(Machine *machine);

// Up-to-date operands of a gather, whose offsets are checked for being defined.
Operands batch_inspect(Machine *machine, Core *core, const Entry *entry,
                       const Footprint *footprint);
