// The hooks of npu_replay.h. The core calls them only while `machine->replay` is set.
#pragma once

#include "../data/effect.h"
#include "../npu_replay.h"

// A scalar instruction that has been started. Its result is seen at the core's next hook.
typedef struct {
  const Insn *insn;
  NpuSite site;
  uint64_t number; // the instructions that the core had run before it
  uint64_t a, b;   // the values of its operands
} Started;

// Of an ld or st.
static inline uint64_t started_address(const Started *started) {
  return started->a * started->insn->second + started->insn->constant;
}

typedef struct {
  Started started;
  uint32_t block;
  Tag tags[DISCARD + 1]; // of the registers
} ReplayCore;

struct Replay {
  bool follows_non_finite;
  Tag given;
  Tag first_tag;
  NpuSite first_site;
  uint8_t *scratch;
  size_t scratch_bytes;
  NpuWriter *writers;
  uint32_t writer_count;
  ReplayCore cores[];
};

void replay_free(Replay *replay);

// Before each instruction, and again if it has to be retried.
void replay_instruction(Machine *machine, Core *core);
// The tag of the register that gives an instruction its float operand, at dispatch.
Tag replay_scalar_tag(const Machine *machine, const Core *core, const Template *template);
void replay_note_write(Machine *machine, const NpuSite *site, const Region *region);

// ---- non_finite.c

// Applies an effect to the data and to the tags.
void follow_non_finite(Machine *machine, Core *core, const Effect *effect, const Operands *data);
// Gives the result of a finished scalar instruction its tag.
void follow_scalar(Machine *machine, Core *core, ReplayCore *state);
