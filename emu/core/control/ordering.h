// The happens-before rules of a pipe. Each takes the pipe's vector clock. The timed run (pipes.c)
// and the dry run after a fault (pending_races.c) both follow them.
#pragma once

#include "../machine.h"

// What happened before an entry's dispatch happens before its issue.
static inline void order_after_dispatch(Clock *clock, const Entry *entry) {
  clock_join(clock, &entry->clock);
}

// A pipe's earlier entries happen before those that follow its pipe_barrier.
static inline void order_barrier(Clock *clock, const Entry *entry, int pipe) {
  clock->ticks[pipe] = entry->tick;
}

// The clock that a flag or a unit flag carries: the pipe's own, and its entries up to this one.
static inline Clock order_release(const Clock *clock, const Entry *entry, int pipe) {
  Clock released = *clock;
  order_barrier(&released, entry, pipe);
  return released;
}

// A release happens before what follows the wait that takes it.
static inline void order_acquire(Clock *clock, const Clock *released) {
  clock_join(clock, released);
}
