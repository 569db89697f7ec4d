// The scalar unit: a threaded interpreter over the decoded code.
#include "../units/scalar.h"
#include "../check/register_types.h"
#include "../replay/replay.h"
#include "../units/floats.h"
#include "result_registers.h"
#include "scalar_access.h"

enum { RA = 1, LONGEST_SLICE = 1 << 30 };

NpuSite scalar_site(const Machine *machine, const Core *core) {
  const Scalar *scalar = &core->scalar;
  const Insn *insn = scalar->next;
  bool counted = machine->code.counters && insn->kind < RUN_HOOK &&
                 (ROWS[insn->kind].form_size || ROWS[insn->kind].traits & TRAIT_SCALAR_ACCESS);
  uint32_t pass = counted ? scalar->passes[insn->counter] : 0;
  return (NpuSite){core->index, core->block, insn->pc, pass, scalar->order, scalar->cycle};
}

Outcome scalar_fault(Machine *machine, Core *core, NpuFinding fault) {
  ranges_close(machine, core);
  fault.site = scalar_site(machine, core);
  raise_fault(core, core->scalar.cycle, fault);
  return NOT_YET;
}

static int64_t special_register(const Machine *machine, const Core *core, int64_t name) {
  switch (name) {
  case SPR_BLOCK_IDX: return core->block;
  case SPR_BLOCK_NUM: return machine->launch.blocks;
  case SPR_SUB_BLOCK_IDX: return core->sub_block;
  case SPR_CORE_ID: return core->index;
  case SPR_PARA_BASE: return machine->tensors[machine->launch.tensor_count].base;
  default: return core->scalar.cycle;
  }
}

static Outcome print(Machine *machine, Core *core, const Insn *insn) {
  if (machine->print_count == PRINT_CAPACITY) machine->effort = 0;
  if (machine->print_count == PRINT_CAPACITY || !has_turn(machine, core, SEEN_BY_ALL))
    return NOT_YET;
  NpuPrint *print = &machine->prints[machine->print_count++];
  print->site = scalar_site(machine, core);
  for (unsigned index = 0; index < COUNT_OF(print->values); index++)
    print->values[index] = core->scalar.x[insn->printed[index]];
  machine->state->prints++;
  return DONE;
}

static Outcome halt(Core *core) {
  if (drain(core) != DONE) return NOT_YET;
  core->scalar.state = SCALAR_ENDING;
  return DONE;
}

// A stop, like a fault, counts only once all that comes before it has happened.
static Outcome ask_debugger(Machine *machine, Core *core) {
  Scalar *scalar = &core->scalar;
  if (!machine->debug || scalar->hook_passed == scalar->instructions + 1) return DONE;
  bool stop = debug_before_instruction(machine, core);
  if (stop) machine->stopping |= has_turn(machine, core, SEEN_BY_ALL);
  if (!stop) scalar->hook_passed = scalar->instructions + 1;
  return stop ? NOT_YET : DONE;
}

static inline uint16_t read_marks(const CheckedRange *range, uint64_t offset) {
  uint16_t marks;
  memcpy(&marks, range->marks + offset / 8, sizeof marks);
  return marks;
}

// The marks of the access that are not the good ones.
static inline uint16_t bad_marks(const CheckedRange *range, uint64_t offset, unsigned size) {
  if (!range->marks) return 0;
  return (read_marks(range, offset) ^ range->good_marks) & ((1u << size) - 1) << offset % 8;
}

#define A ((uint64_t)x[insn->a])
#define B ((uint64_t)x[insn->b] + insn->constant)
#define SIGNED_A ((int64_t)A)
#define SIGNED_B ((int64_t)B)
#define FLOAT_A bits_to_f32(A)
#define FLOAT_B bits_to_f32(B)

// The loop keeps these three in registers, and stores them before any call that may look.
#define SAVE() (scalar->next = insn, scalar->cycle = cycle, scalar->instructions = instructions)

#define GO_TO(successor, cost)                                                                     \
  do {                                                                                             \
    cycle += (cost), instructions++, insn = (successor);                                           \
    if (UNLIKELY(cycle >= stop || insn->line != line)) goto fetch;                                 \
    goto *RUN[insn->run];                                                                          \
  } while (0)

#define RESULT(value)                                                                              \
  x[insn->rd] = (value), scalar->stamps[insn->rd] = insn->stamp;                                   \
  GO_TO(insn + 1, insn->cycles)

#define CHECK_TYPE(reg)                                                                            \
  if (UNLIKELY(may_mismatch(scalar->stamps[reg], insn->src_type)))                                 \
  SAVE(), check_register_type(machine, core, reg, insn->src_type)

#define FROM_FLOATS(value)                                                                         \
  CHECK_TYPE(insn->a);                                                                             \
  CHECK_TYPE(insn->b);                                                                             \
  RESULT(value)

#define QUOTIENT(value)                                                                            \
  if (UNLIKELY(!B)) goto zero_divisor;                                                             \
  RESULT(value)

#define BRANCH(condition)                                                                          \
  if (!(condition)) GO_TO(insn + 1, chip->scalar.alu);                                             \
  if (UNLIKELY(!insn->target)) goto bad_target;                                                    \
  GO_TO(insn->target, insn->cycles)

#define ATTEMPT(call)                                                                              \
  if (SAVE(), (call) != DONE) goto leave;

#define FIND_RANGE()                                                                               \
  address = A * insn->second + insn->constant, range = &ranges[insn->counter];                     \
  if (UNLIKELY(address - range->low >= range->span || address & range->unaligned)) {               \
    Cycle lowered = stop;                                                                          \
    ATTEMPT(range_open(machine, core, insn, address, &lowered));                                   \
    stop = lowered;                                                                                \
  }

#define FINISH_ACCESS()                                                                            \
  if (UNLIKELY(address != range->next) && range->logged)                                           \
    range_turn(machine, core, range, address, cycle);                                              \
  range->next = address + range->step, range->count++;                                             \
  GO_TO(insn + 1, range->cycles + (range->cached ? dcache_access(core, chip, address) : 0))

static void run_slice(Machine *machine, Core *core, Cycle stop) {
  // Jumping straight from one handler to the next gives each its own branch history.
  static const void *const RUN[RUN_KINDS] = {
#define LABEL_OF(opcode, label) [opcode] = &&label,
      SCALAR_LABELS(LABEL_OF) // one for each row of the instruction table
          [RUN_HOOK] = &&hook,
      [RUN_FIRST_TIME] = &&first_time,
      [RUN_PROFILED] = &&profiled,
      [RUN_REPLAYED] = &&replayed,
      [RUN_UNDECODABLE] = &&undecodable,
      [RUN_PAST_THE_END] = &&past_the_end,
  };
  Scalar *scalar = &core->scalar;
  const NpuChip *chip = &machine->chip;
  int64_t *x = scalar->x;
  CheckedRange *ranges = scalar->ranges, *range;
  const Insn *insn = scalar->next, *target;
  Cycle cycle = scalar->cycle;
  uint64_t instructions = scalar->instructions, address;
  uint32_t line = scalar->line;
  NpuFinding fault;

fetch:
  if (cycle < stop && insn->line != line) {
    line = scalar->line = insn->line;
    cycle = icache_fetch(scalar->icache, chip, line, cycle);
  }
  if (cycle < stop) goto *RUN[insn->run];
  SAVE();
leave:
  ranges_close(machine, core);
  return;

  // clang-format off
add:      RESULT(A + B);
sub:      RESULT(A - B);
mul:      RESULT(A * B);
div:      QUOTIENT(scalar_div(A, B));
divu:     QUOTIENT(A / B);
rem:      QUOTIENT(scalar_rem(A, B));
remu:     QUOTIENT(A % B);
ceil_div: QUOTIENT(scalar_ceil_div(A, B));
bit_and:  RESULT(A & B);
bit_or:   RESULT(A | B);
bit_xor:  RESULT(A ^ B);
sll:      RESULT(A << (B & 63));
srl:      RESULT(A >> (B & 63));
sra:      RESULT(SIGNED_A >> (B & 63));
slt:      RESULT(SIGNED_A < SIGNED_B);
sltu:     RESULT(A < B);
min:      RESULT(min_i64(A, B));
max:      RESULT(max_i64(A, B));
madd:     RESULT(A * B + x[insn->c] + insn->second);
nop:      GO_TO(insn + 1, insn->cycles);

fadd:     FROM_FLOATS(f32_result_bits(FLOAT_A + FLOAT_B));
fsub:     FROM_FLOATS(f32_result_bits(FLOAT_A - FLOAT_B));
fmul:     FROM_FLOATS(f32_result_bits(FLOAT_A * FLOAT_B));
fdiv:     FROM_FLOATS(f32_result_bits(FLOAT_A / FLOAT_B));
fmin:     FROM_FLOATS(f32_result_bits(min_f32(FLOAT_A, FLOAT_B)));
fmax:     FROM_FLOATS(f32_result_bits(max_f32(FLOAT_A, FLOAT_B)));
flt:      FROM_FLOATS(FLOAT_A < FLOAT_B);
fle:      FROM_FLOATS(FLOAT_A <= FLOAT_B);
feq:      FROM_FLOATS(FLOAT_A == FLOAT_B);
fsqrt:    FROM_FLOATS(f32_result_bits(__builtin_sqrtf(FLOAT_A)));
cvt:      FROM_FLOATS(scalar_convert(A, insn->dst_type, insn->src_type));

// An operand that an instruction lacks is zero, so beqz, bnez and j are these too.
beq:      BRANCH(A == B);
bne:      BRANCH(A != B);
blt:      BRANCH(SIGNED_A < SIGNED_B);
bge:      BRANCH(SIGNED_A >= SIGNED_B);
bgt:      BRANCH(SIGNED_A > SIGNED_B);
ble:      BRANCH(SIGNED_A <= SIGNED_B);
bltu:     BRANCH(A < B);
bgeu:     BRANCH(A >= B);
call:     x[RA] = 4 * (int64_t)insn[1].pc; BRANCH(true);
  // clang-format on

mv:
  x[insn->rd] = B, scalar->stamps[insn->rd] = insn->b ? scalar->stamps[insn->b] : insn->stamp;
  GO_TO(insn + 1, insn->cycles);

getspr:
  SAVE();
  if (is_result_register(insn->constant)) {
    ATTEMPT(read_result_register(machine, core, insn->constant, &x[insn->rd]));
    RESULT(x[insn->rd]);
  }
  RESULT(special_register(machine, core, insn->constant));

ret:
  // No call leaves zero in ra.
  target = x[RA] > 0 && x[RA] % 4 == 0 ? code_at(&machine->code, x[RA] / 4) : NULL;
  if (UNLIKELY(!target)) goto bad_target;
  GO_TO(target, insn->cycles);

ld:
  FIND_RANGE();
  if (UNLIKELY(bad_marks(range, address - range->base, TYPE_SIZES[insn->src_type])))
    ATTEMPT(range_bad_marks(machine, core, range, address));
  x[insn->rd] = scalar_load(range->data + (address - range->base), insn->src_type);
  scalar->stamps[insn->rd] = insn->stamp;
  FINISH_ACCESS();

st : {
  FIND_RANGE();
  if (is_float(insn->src_type)) {
    CHECK_TYPE(insn->b);
  }
  uint64_t offset = address - range->base;
  uint16_t flips = bad_marks(range, offset, TYPE_SIZES[insn->src_type]);
  if (flips) scalar_store(range->marks + offset / 8, read_marks(range, offset) ^ flips, 2);
  scalar_store(range->data + offset, x[insn->b], TYPE_SIZES[insn->src_type]);
  FINISH_ACCESS();
}

dcci:
  ranges_close(machine, core);
  ATTEMPT(scalar_dcci(machine, core, insn));
  if (machine->effort <= 0) stop = 0;
  GO_TO(insn + 1, insn->cycles);

dispatch:
  ranges_close(machine, core);
  ATTEMPT(dispatch(machine, core, insn));
  cycle = scalar->cycle;
  if (machine->lockstep) stop = min_u64(stop, next_pipe_action(core));
  GO_TO(insn + 1, insn->cycles);

print:
  ATTEMPT(print(machine, core, insn));
  GO_TO(insn + 1, insn->cycles);

halt:
  ATTEMPT(halt(core));
  scalar->cycle += insn->cycles, scalar->instructions++;
  goto leave;

hook : {
  const Guard *guard = &machine->guards[insn->pc];
  if ((uint64_t)x[guard->reg] - guard->low >= guard->span) {
    ATTEMPT(ask_debugger(machine, core));
  }
  goto reached;
}

first_time:
  machine->code.insns[insn - machine->code.insns].run = insn->kind;
  goto reached;

replayed:
  SAVE();
  replay_instruction(machine, core);
  goto reached;

profiled:
  SAVE();
  profile_instruction(machine, core);
reached:
  machine->code.reached[insn->pc] = NPU_EVER | NPU_RECENTLY;
  goto *RUN[insn->kind];

trap:
  fault = (NpuFinding){.kind = NPU_TRAP};
  goto faulted;
zero_divisor:
  fault = (NpuFinding){.kind = NPU_BAD_OPERAND, .reason = NPU_ZERO_DIVISOR};
  goto faulted;
bad_target:
  fault = (NpuFinding){NPU_BAD_INSTRUCTION, NPU_BAD_TARGET, .address = x[RA]};
  goto faulted;
undecodable:
  fault = (NpuFinding){.kind = NPU_BAD_INSTRUCTION};
  goto faulted;
past_the_end:
  fault = (NpuFinding){.kind = NPU_BAD_INSTRUCTION, .reason = NPU_PAST_THE_END};
faulted:
  SAVE();
  scalar_fault(machine, core, fault);
}

void scalar_run(Machine *machine, Core *core) {
  Scalar *scalar = &core->scalar;
  Cycle began = scalar->cycle;
  uint64_t instructions = scalar->instructions;
  Cycle stop = min_u64(machine->limit, began + 1 + min_i64(machine->effort, LONGEST_SLICE));
  if (machine->lockstep) stop = min_u64(stop, turn_ends(machine, core, SEEN_BY_ALL));
  scalar->needs_turn = false;
  run_slice(machine, core, stop);
  scalar->busy_cycles += scalar->cycle - began;
  machine->effort -= 2 * (scalar->instructions - instructions);
  if (scalar->state == SCALAR_BLOCKED) core->wake[WAKE_SCALAR] = NEVER;
  if (scalar->state == SCALAR_RUNNING || scalar->state == SCALAR_ENDING)
    core->wake[WAKE_SCALAR] = scalar->cycle = max_u64(scalar->cycle, scalar->resumes);
}
