// What control/ asks the debugger, only while machine->debug is set.
#pragma once

#include "../machine.h"

// Whether to stop before an instruction whose `run` is RUN_HOOK. The registers, `next`, `cycle`
// and `instructions` are up to date. A core that has run ahead of the others asks again when its
// turn comes, so an answer of true must not change what the next answer is.
bool debug_before_instruction(Machine *machine, Core *core);
// Whether to stop after an instruction with these accesses has completed, or after an st.
// While debug_watches_memory is true, every write comes here, and all cores complete their
// instructions in time order.
bool debug_after_write(Machine *machine, Core *core, const NpuSite *site, const Footprint *writes);
bool debug_watches_memory(const Machine *machine);
void debug_free(Debug *debug);
