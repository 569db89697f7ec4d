// What control/ tells the profiler, only while machine->profiler is set.
#pragma once

#include "../machine.h"

// Before each attempt at an instruction, with the scalar unit's state saved.
void profile_instruction(Machine *machine, Core *core);
// The scalar unit has queued the newest entry of this pipe.
void profile_dispatch(Machine *machine, Core *core, int pipe);
// The scalar unit has carried out a set_flag, a wait_flag or pipe_barrier all.
void profile_scalar_sync(Machine *machine, Core *core, const Op *op);
// The scalar unit has taken the cross-core signal that came at `arrival`.
void profile_cross_wait(Machine *machine, Core *core, unsigned id, Cycle arrival);
// The pipe has started the entry at its head, and has not yet counted it as issued.
void profile_issue(Machine *machine, Core *core, int pipe);
// `freed` is the first core of the block, if this was its last to end.
void profile_end_block(Machine *machine, Core *core, const Core *freed);
void profile_free(Profiler *profiler);
