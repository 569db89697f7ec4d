// What the emulator can run but a real card cannot: the chip file's `limits`, `fields` and
// `lacks.flags`. All are warnings. The unit flags' and the cross-core flags' own files hold theirs.
#pragma once

#include "../machine.h"

// For any instruction with a form; `footprint` is NULL if it moves no data. This and the next
// return false if they report something.
bool check_card_limits(Machine *machine, const NpuSite *site, const Op *op,
                       const Footprint *footprint);

// For an instruction whose reads and writes pass the vector unit's own rule on overlap.
bool check_in_place(Machine *machine, const NpuSite *site, const Op *op,
                    const Footprint *footprint);
