// Slow ways to watch a run. A clean run uses none of them: when there is something to explain,
// Python makes a second machine for the same launch and turns one on before the first npu_run.
#pragma once

#include "npu.h"

// ---- Where NaN and inf come from

typedef enum {
  NPU_NEVER_WRITTEN,     // undefined data: the instruction read bytes that nothing wrote
  NPU_PADDING,           // undefined data: the instruction left them so
  NPU_GIVEN,             // NaN or inf that no instruction made: an input or a constant
  NPU_MADE_INFINITY,     // from finite operands
  NPU_SUM_OVERFLOW,      // likewise by an f16 sum, which also spoils finite results
  NPU_MADE_NAN,          // from finite operands
  NPU_NAN_FROM_INFINITY, // as inf - inf does
} NpuOriginCause;

// What a tag in shadow memory stands for.
typedef struct {
  uint32_t pc;
  NpuOriginCause cause;
  uint8_t parent; // the tag of the inf or the overflowed sum that led to it, or 0
  uint8_t bits;   // of the byte that it concerns
} NpuOrigin;

// Tags each NaN and inf that an instruction makes, and follows it through registers and memory.
// The machine needs the check undefined-data, for its tags, and one thread. False if memory runs
// out.
bool npu_follow_non_finite(NpuMachine *machine);
// A tag for each byte of a writable tensor, or NULL if all are 0.
const uint8_t *npu_tensor_tags(const NpuMachine *machine, uint32_t tensor);
NpuOrigin npu_origin(const NpuMachine *machine, uint8_t tag);
// The earliest instruction so far that made NaN or inf, and its tag. Returns 0 if there is none.
uint8_t npu_first_non_finite(const NpuMachine *machine, NpuSite *site);

// ---- Who writes an address

typedef struct {
  uint64_t address; // in GM
  bool written;
  NpuSite writer; // the last
} NpuWriter;

// The caller sorts `writers` by address and keeps it alive. False if memory runs out.
bool npu_note_writers(NpuMachine *machine, NpuWriter *writers, uint32_t count);

// ---- Endless loops. These two may be called between any two calls of npu_run.

typedef struct {
  uint64_t low, high;
} NpuReach;

// From now on, `by_pc` gets bounds on what each ld may read and each other instruction may write.
// The caller keeps it alive, and passes NULL to stop. NPU_RECENTLY counts from this call.
void npu_note_reaches(NpuMachine *machine, NpuReach *by_pc);
// Lowers max_cycles to the present, so that the run ends in a timeout.
void npu_time_out(NpuMachine *machine);
