// The scalar unit's loads and stores.
//
// The first time an ld or st runs in a slice, all checks are made for a whole range of
// addresses around the one it uses. Later passes only test that they are inside it, and are
// handed to the race checker in runs. Ranges close when the slice ends or a clock changes.
#pragma once

#include "control.h"

struct CheckedRange {
  uint64_t low, span; // an access may start at low .. low + span - 1; span is 0 while closed
  uint64_t unaligned; // bits that take an address out of the range, on a chip that forbids them
  uint64_t next;      // the address that would continue the run
  int64_t step;
  uint32_t count; // of the run
  uint32_t cycles;
  uint8_t *data, *marks; // the space's; marks may be NULL
  uint64_t base;         // the address of index 0 in both
  uint64_t alias_shift;
  uint16_t good_marks; // what the marks of a loadable byte are
  bool logged, cached;
  uint64_t first; // the run's first address
  Cycle began;
  const Insn *insn;
  CheckedRange *next_open;
};

// May lower `stop`, the cycle at which the slice ends.
Outcome range_open(Machine *machine, Core *core, const Insn *insn, uint64_t address, Cycle *stop);
// The access at `address` does not continue the run.
void range_turn(Machine *machine, Core *core, CheckedRange *range, uint64_t address, Cycle cycle);
// A load finds marks other than the good ones.
Outcome range_bad_marks(Machine *machine, Core *core, CheckedRange *range, uint64_t address);
void ranges_close_all(Machine *machine, Core *core);

static inline void ranges_close(Machine *machine, Core *core) {
  if (core->scalar.open_ranges) ranges_close_all(machine, core);
}

Outcome scalar_dcci(Machine *machine, Core *core, const Insn *insn);

// The data cache is direct-mapped. Upper bits are folded into the index, so that tensors, and
// the rows of a matrix, do not all start on the same line.
static inline uint64_t *dcache_tag(const Core *core, const NpuChip *chip, uint64_t address) {
  unsigned shift = __builtin_ctz(chip->dcache.line);
  uint64_t line = address >> shift, lines = chip->dcache.size >> shift;
  return &core->scalar
              .data_lines[((line ^ line >> 9) + (address >> TENSOR_SHIFT) * 157) & (lines - 1)];
}

static inline Cycle dcache_access(const Core *core, const NpuChip *chip, uint64_t address) {
  uint64_t *tag = dcache_tag(core, chip, address), line = address | (chip->dcache.line - 1);
  if (LIKELY(*tag == line)) return 0;
  *tag = line;
  return chip->dcache.miss_cycles;
}
