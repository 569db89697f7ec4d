// The checks that look at finished accesses. Their state is in the arena or in Paged arrays.
//
// Each access is checked when it completes, so all that happens before it has been seen. On-chip
// accesses come in time order within their core, and those to writable tensors in time order
// over all cores. Each function is called only if its check is on.
#pragma once

#include "../control/cross_flags.h"
#include "findings.h"

// Who makes an access, and what happens before it.
typedef struct {
  NpuSite site;
  const Clock *clock;
  uint8_t strand; // the pipe, or STRAND_LOADS
  uint32_t tick;  // the access happens before any clock that has reached this tick of the strand
  const Op *op;   // NULL for the scalar unit
} Actor;

// ---- race and missing-barrier

Races *races_create(Machine *machine);
void races_start_block(Machine *machine, Core *core);
void races_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint);

// `count` passes of one ld or st, the first of them `actor`, each `step` bytes after the last.
typedef struct {
  uint64_t address;
  int64_t step;
  uint32_t count, size;
  bool writes;
} ScalarRun;

// For UB and writable tensors only.
void races_check_scalar(Machine *machine, Core *core, const Actor *actor, const ScalarRun *run);

// ---- layout-mismatch

Pitches *pitches_create(Machine *machine);
void pitches_start_block(Machine *machine, Core *core);
// For each mmad and each copy out of L0C.
void pitches_check(Machine *machine, Core *core, const Actor *actor);

Sources *sources_create(Machine *machine);
void sources_start_block(Machine *machine, Core *core);
// For every instruction of a pipe that may touch L1 or L0.
void sources_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint);

// ---- lost-result

Results *results_create(Machine *machine);
void results_start_block(Machine *machine, Core *core);
// For each mmad and each copy out of L0C.
void results_check(Machine *machine, Core *core, const Actor *actor, const Footprint *footprint);

// ---- scalar-cache: only on a chip whose scalar cache is not coherent, for kernels with ld or st

Coherence *coherence_create(Machine *machine);
// An ld or st in a writable tensor. It may stand for several in one cache line with no other
// core's action, dcci or flag between them.
void coherence_access(Machine *machine, Core *core, const Actor *actor, Span bytes, bool writes);
// `line` is any address in the line, or 0 for all lines.
void coherence_dcci(Machine *machine, Core *core, const Actor *actor, uint64_t line);
// A pipe's instruction that touches a writable tensor.
void coherence_copy(Machine *machine, const Core *core, const Actor *actor,
                    const Footprint *footprint);
void coherence_end_block(Machine *machine, Core *core);
