// Where faults and the checks leave what they find.
#pragma once

#include "../machine.h"

// Counts `finding.count` occurrences (one if that is zero) of its kind and reason at its pair of
// pcs, in either order, and keeps the details of the earliest. Any thread may call it.
void report(Machine *machine, const NpuFinding *finding);
