// `getspr` of a register that pipe V writes, such as `sum`. Like a load from UB, it sees what has
// completed, so it needs a flag from V to S.
#pragma once

#include "control.h"

static inline bool is_result_register(int64_t name) { return name >= SPR_KEPT; }

// Call when an instruction whose row has `results` is dispatched.
void note_result_writer(Core *core, const Entry *entry);

Outcome read_result_register(Machine *machine, Core *core, int64_t name, int64_t *value);
