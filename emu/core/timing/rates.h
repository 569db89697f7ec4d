// What the files of timing/ share.
#pragma once

#include "timing.h"

static inline double max_f64(double a, double b) { return a > b ? a : b; }
static inline double min_f64(double a, double b) { return a < b ? a : b; }

// Rounds up a time that is not negative. The cap keeps an absurd chip from overflowing the clock.
static inline Cycle whole_cycles(double time) {
  int64_t cycles = (int64_t)min_f64(time, 0x1p40);
  return cycles + ((double)cycles < time);
}

enum { SORT_RECORDS = 32 }; // what the sorter takes in one repeat

// What a merge or a compress takes in, and how much of that makes one repeat.
typedef struct {
  uint64_t items, per_repeat;
} Throughput;

Throughput throughput_of(const Op *op);
double macs_per_cycle(const NpuChip *chip, const Op *op);
double repeat_cycles(const NpuChip *chip, const Op *op);

// The path that a copy, a load or a Fixpipe takes; NULL for an instruction that computes.
const NpuPath *path_of(const NpuChip *chip, const Op *op);

// The cycles for which `bytes` hold a path.
static inline double path_cycles(const NpuPath *path, uint64_t bytes) {
  return max_f64(path->setup + (double)bytes / path->rate, path->min_interval);
}

// The cycles that UB's banks need for a vector instruction whose arithmetic needs `pace` cycles
// a repeat: as it is addressed, and at best.
typedef struct {
  double actual, best;
} Beats;

Beats vector_beats(const NpuChip *chip, const Op *op, double pace);
