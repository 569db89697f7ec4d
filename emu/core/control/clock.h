// Vector clocks: they hold the happens-before order that flags, barriers and dispatch make.
#pragma once

#include "../base.h"

// A core has one strand of ticks for each pipe. That of pipe S counts for the scalar unit's
// stores, which only a flag or a full barrier publishes. Its loads have a strand of their own,
// which every dispatch publishes. Ticks start at 1 in each block.
enum { STRAND_LOADS = 7, STRANDS = 8 };

typedef struct {
  uint32_t ticks[STRANDS];
  // How many cross-core waits the scalar unit has passed. Only those waits order this core after
  // other cores, and they come one after another, so their count replaces the other cores' ticks.
  uint32_t heard;
} Clock;

static inline void clock_join(Clock *clock, const Clock *other) {
  for (int strand = 0; strand < STRANDS; strand++)
    clock->ticks[strand] =
        clock->ticks[strand] > other->ticks[strand] ? clock->ticks[strand] : other->ticks[strand];
  if (other->heard > clock->heard) clock->heard = other->heard;
}
