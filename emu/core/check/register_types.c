#include "register_types.h"

#include "../control/control.h"
#include "../units/floats.h"

// The result of integer arithmetic, or a loaded integer. It may also be a float's bits.
enum { MAYBE_INTEGER = 0xFF, PC_SHIFT = 8 };

bool computes_with_floats(const Insn *insn) {
  return insn->rd && insn->kind != OP_LI && insn->kind != OP_LD &&
         (is_float(insn->src_type) || is_float(insn->dst_type));
}

static uint8_t type_given(const Insn *insn, const uint8_t *argument_types) {
  switch (insn->kind) {
  case OP_LDARG: return argument_types[insn->second];
  case OP_CVT: return insn->dst_type;
  case OP_GETSPR: return insn->constant <= SPR_CYCLE ? TYPE_S64 : TYPE_NONE;
  case OP_LD:
    if (is_float(insn->src_type)) return insn->src_type;
    // Real f16 data has subnormal values, which would look like small integers.
    return TYPE_SIZES[insn->src_type] == 2 ? TYPE_NONE : MAYBE_INTEGER;
  case OP_LI: return is_float(insn->src_type) ? insn->src_type : TYPE_NONE;
  case OP_FLT:
  case OP_FLE:
  case OP_FEQ: return TYPE_S64;
  // These make bit patterns.
  case OP_MV:
  case OP_AND:
  case OP_OR:
  case OP_XOR:
  case OP_SLL:
  case OP_SRL:
  case OP_SRA: return TYPE_NONE;
  default: return computes_with_floats(insn) ? insn->dst_type : MAYBE_INTEGER;
  }
}

void stamp_instructions(Code *code, const uint8_t *argument_types) {
  for (Insn *insn = code->insns; insn < code->insns + code->count; insn++)
    if (insn->kind < RUN_HOOK && insn->rd)
      insn->stamp = insn->pc << PC_SHIFT | type_given(insn, argument_types);
}

// As a float, a small integer is subnormal, or NaN if it is negative. Nobody means either.
static bool is_small_integer(int64_t value, uint8_t type) {
  int64_t smallest_normal = infinity_bits(type) & -infinity_bits(type);
  return value > -smallest_normal && value < smallest_normal;
}

void check_register_type(Machine *machine, const Core *core, unsigned reg, uint8_t type) {
  uint32_t stamp = core->scalar.stamps[reg];
  int64_t value = core->scalar.x[reg];
  uint8_t given = stamp;
  if (!is_float(type) || !value) return;
  if (given == MAYBE_INTEGER) {
    // A store may be moving a float that was loaded as an integer.
    if (!is_small_integer(value, type) || core->scalar.next->kind == OP_ST) return;
    given = TYPE_S64;
  }
  report(machine,
         &(NpuFinding){NPU_TYPE_MISMATCH, .site = scalar_site(machine, core), .has_other = true,
                       .other.pc = stamp >> PC_SHIFT, .typed = {value, reg, given, type}});
}
