// What the profiler asks of the core. Like npu.h, this file is also cffi's declarations.
//
// Call npu_profile_start before the first npu_run, and npu_profile_finish after the last.
// Recording only watches: it changes no output and no cycle. It cannot be combined with the
// debugger's stops and checkpoints.
#pragma once

#include "npu.h"

// What a cycle was spent on.
typedef enum {
  NPU_FOR_WORK, // the pipe is busy from here...
  NPU_FOR_LATENCY,
  NPU_FOR_BANKS,
  NPU_FOR_GM,
  NPU_FOR_ICACHE,
  NPU_FOR_DCACHE,
  NPU_FOR_FLAG, // ...stalled from here...
  NPU_FOR_CLEAR,
  NPU_FOR_UNITS,
  NPU_FOR_CROSS,
  NPU_FOR_QUEUE,
  NPU_FOR_BARRIER,
  NPU_FOR_DRAIN,
  NPU_FOR_NOTHING, // ...and idle; on the critical path, this is the launch
  NPU_FOR_SIGNAL,  // from a set to its effect; no pipe's time
  NPU_FOR_SCALAR,  // on the critical path, the scalar unit's work, dispatch included
} NpuCause;

#define NPU_CAUSES 16
// A cause's detail is the other pipe times 16, plus the event id.
#define NPU_DETAILS 112
#define NPU_BUCKETS 1024

// One instruction of the code, summed over all its executions.
typedef struct {
  uint64_t pc, pipe, count;
  uint64_t core_kinds;         // bit 1: a cube core has run it; bit 0: another has
  uint64_t event_ids;          // bit i: it has set or waited for id i
  uint64_t peer;               // a flag's other pipe
  uint64_t scalar[NPU_CAUSES]; // the scalar unit's cycles at it
  uint64_t piped[NPU_CAUSES];  // its own pipe's
  uint64_t path[NPU_CAUSES];   // its cycles on the critical path
  uint64_t crossings;          // how often that path came to it from another pipe or block
  uint64_t interval;           // for which it held its pipe, less bank conflicts and load on GM
  double ideal;                // the cycles that its work would take at the unit's peak rate
  uint64_t amount;             // bytes moved, lanes computed or multiply-adds
  uint64_t bursts, unaligned;  // in GM; those that touch more lines of L2 than they need to
  uint64_t missed_bytes, evicted_bytes, bypassed_bytes;
  double l2_cycles, hbm_cycles; // of their service
  uint64_t contended;           // executions that met another core's copy at their first line
  // Of one execution, that with the worst bank conflict:
  uint64_t addresses[3];
  uint64_t block_strides[3];
} NpuInsnProfile;

// A stretch of one pipe's time. Those of a pipe that have a length do not overlap.
typedef struct {
  uint64_t start, end;
  uint64_t issued; // before `start` if the instruction overlapped the one ahead of it
  uint32_t pc;     // of a run of scalar instructions, the lowest
  uint32_t detail; // a stall's or a signal's detail, a run's highest pc, or else `amount`
  uint32_t block;
  uint32_t after; // the event that let it start, plus one
  uint32_t from;  // the set that a wait took, plus one
  uint16_t core;
  uint8_t pipe, cause;
} NpuEvent;

// All of it belongs to the machine.
typedef struct {
  const NpuInsnProfile *insns;
  uint32_t insn_count;
  // Summed over cores, as [is a cube core][pipe][cause][detail].
  const uint64_t *pipe_cycles;
  const double *core_loads; // the work that each core was given, in ideal cycles
  uint64_t path_cycles;     // the length of the critical path
  const NpuEvent *events;
  uint32_t event_count;
  uint32_t last_critical; // the last event on that path, plus one
  uint64_t dropped;       // events past the limit
  // Their busy cycles, as [core][pipe][cycle >> bucket_shift].
  const uint64_t *buckets;
  uint32_t bucket_shift;
} NpuProfile;

// Each is false if memory runs out. `event_limit` is 0 for no timeline.
bool npu_profile_start(NpuMachine *machine, uint32_t event_limit);
bool npu_profile_finish(NpuMachine *machine, NpuProfile *profile);

// What bank conflicts would cost a vector instruction, were its destination and two sources moved
// by so many bytes. It is the mean over a fair sample of the addresses that it ran with.
double npu_profile_conflict(const NpuMachine *machine, uint32_t insn, const uint64_t moves[3]);
