// The conditions of breakpoints and watchpoints.
#pragma once

#include "../machine.h"
#include "../npu_debug.h"

// Whether node `root` is not zero, for a core that is about to run its next instruction.
bool condition_holds(const NpuNode *nodes, uint32_t root, const Core *core, int64_t depth);
