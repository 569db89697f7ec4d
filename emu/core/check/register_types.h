// type-mismatch: a register has no type, so a float instruction takes whatever bits it finds.
//
// Every instruction that writes a register leaves its *stamp* beside it: its pc, and the type that
// it gives. A use as a float compares that type with its own.
#pragma once

#include "../machine.h"

// Whether a scalar instruction is float arithmetic, a float comparison or a conversion.
bool computes_with_floats(const Insn *insn);

// Gives the instructions their stamps. Without it, all are zero and nothing is reported.
void stamp_instructions(Code *code, const uint8_t *argument_types);

// Whether the use must be looked at more closely. It is quick enough for the scalar unit's loop.
static inline bool may_mismatch(uint32_t stamp, uint8_t type) {
  return (uint8_t)stamp != type && (uint8_t)stamp != TYPE_NONE;
}

// The instruction that the scalar unit is at takes a register as a value of `type`.
void check_register_type(Machine *machine, const Core *core, unsigned reg, uint8_t type);
