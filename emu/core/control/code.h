// The kernel's code, decoded once.
#pragma once

#include "../units/handler.h"

// register * scale + offset. Register 0 makes it a constant.
typedef struct {
  int64_t scale, offset;
  uint8_t reg;
  uint8_t operand; // the index in Op.operands that gets the value
} Affine;

enum { NO_BUFFER = -1 };

// An instruction with a form: the constant operands are in place, and `variables` gives the rest.
typedef struct {
  Op op;
  int32_t buffers[MAX_ADDRESSES]; // the buffer that each address operand names
  uint8_t pipe;                   // whose queue takes it; S for none
  uint8_t pipes_named;            // bit p: the core must have pipe p
  bool may_use_gm;
  // Its operand that is a float, such as `scalar`. The type is TYPE_NONE if it has none.
  uint8_t float_operand, float_type, float_register;
  uint32_t variable_count;
  Affine variables[];
} Template;

// What the scalar unit's loop jumps on: an opcode, or one of these.
enum {
  RUN_HOOK = 256,
  RUN_FIRST_TIME,
  RUN_PROFILED,
  RUN_REPLAYED,
  RUN_UNDECODABLE,
  RUN_PAST_THE_END,
  RUN_KINDS
};

// Writes to x0 go to this register instead.
enum { DISCARD = 32 };

typedef struct Insn {
  uint16_t run; // `kind`, or a RUN_* that does something first
  uint16_t kind;
  uint8_t rd, a, b, c; // operand b is x[b] + constant, and c is x[c] + second
  uint8_t dst_type, src_type;
  uint16_t cycles;
  uint32_t pc;
  uint32_t line;    // in the I-cache
  uint32_t counter; // its index in a core's `passes`; ld and st come first
  int32_t buffer;   // that the address of ld or st names
  uint32_t stamp;   // for the register that it writes; see check/register_types.h
  union {
    struct {
      int64_t constant; // of an address, the offset
      int64_t second;   // of an address, the scale of x[a]; of ldarg, the argument's index
    };
    uint8_t printed[16]; // the registers of a print
  };
  union {
    const struct Insn *target; // NULL if no instruction starts there
    const Template *template;
  };
} Insn;

typedef struct {
  Insn *insns; // `count` of them, then one RUN_PAST_THE_END
  uint32_t count;
  uint32_t words;
  uint32_t *index_of; // by pc; UINT32_MAX inside an instruction
  uint8_t *reached;   // by pc; see npu_reached
  uint32_t counters, scalar_sites;
  uint8_t pipes;     // bit p: something may be queued on pipe p
  uint16_t memories; // bit m: some instruction may address memory m
  bool has_unit_flags, has_cross_flags, has_cross_all;
  bool reads_results; // some getspr reads a register that pipe V writes
} Code;

// False if memory runs out. Words that are no instruction fault only when they are reached.
bool code_decode(Code *code, const NpuChip *chip, const NpuLaunch *launch);
void code_free(Code *code);

static inline const Insn *code_at(const Code *code, uint64_t pc) {
  return pc <= code->words && code->index_of[pc] != UINT32_MAX ? &code->insns[code->index_of[pc]]
                                                               : NULL;
}
