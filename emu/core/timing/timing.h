// What instructions cost. Nothing here may depend on data, so that timing-only runs agree.
#pragma once

#include "../memory/arena.h"
#include "../memory/paged.h"
#include "../units/handler.h"

// An instruction that starts at t lets the next one on its pipe start at t + interval, and
// completes at t + duration, but not before its predecessor.
typedef struct {
  Cycle interval, duration; // both at least 1
  Cycle bank_conflict;      // part of both
  Cycle gm_wait;            // part of the duration: what the load on L2 and HBM adds
} Cost;

// What does not depend on when the instruction runs. It is called at dispatch.
Cost op_cost(const NpuChip *chip, const Op *op, const Footprint *footprint);

// HBM and L2, which all cores share. Its state is in the arena or in Paged arrays.
typedef struct GmModel GmModel;

GmModel *gm_create(Arena *arena, const NpuChip *chip, const NpuLaunch *launch);

// Adds what GM costs an instruction that touches it. Calls come in order of `now`.
void gm_transfer(GmModel *gm, History *history, uint32_t core, const Op *op,
                 const Footprint *footprint, Cycle now, Cost *cost);

// What the latest gm_transfer asked of the memory system.
typedef struct {
  uint64_t missed_bytes, written_bytes; // from and to HBM
  double l2_cycles, hbm_cycles;         // of service
  Cycle idle_latency;                   // from its last request to its end, without load
  bool bypasses, contended;
} GmTransfer;

const GmTransfer *gm_last_transfer(const GmModel *gm);

// How many lines L2 has taken in, which the next launch on the device goes on from.
uint64_t gm_l2_fills(const GmModel *gm);

// Adds what an MTE1 instruction loses to a copy from GM that is writing L1, and slows that copy.
void l1_contend(GmModel *gm, uint32_t core, Cycle now, Cost *cost);

// The cycle at which a core starts its first block, and the cycles from the last block's end
// to the end of the run.
Cycle launch_delay(const NpuChip *chip, const NpuLaunch *launch, uint32_t core);
Cycle finish_delay(const NpuChip *chip, uint32_t cores);
