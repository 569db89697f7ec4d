// Random delays, which make a latent race show without breaking any order.
#pragma once

#include "../machine.h"

// SplitMix64's mixing function.
static inline uint64_t shuffle_mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9u;
  value = (value ^ value >> 27) * 0x94D049BB133111EBu;
  return value ^ value >> 31;
}

// Mostly short and now and then long, on the scale of `usual` cycles and of a trip to GM.
static inline Cycle shuffle_delay(Core *core, Cycle usual) {
  uint64_t random = shuffle_mix(core->random += 0x9E3779B97F4A7C15u);
  return (random >> 8) % (4 * usual + 4096) >> random % 8;
}

// A race often needs one pipe to fall far behind, so each seed also picks some slow pipes.
static inline void shuffle_cost(const Machine *machine, Core *core, int pipe, Cost *cost) {
  bool slow = shuffle_mix(machine->options.shuffle_seed * PIPES + pipe + 1) % 3 == 0;
  Cycle delay = shuffle_delay(core, cost->duration);
  delay = slow ? 4 * delay : delay / 16;
  cost->interval += delay, cost->duration += delay;
}
