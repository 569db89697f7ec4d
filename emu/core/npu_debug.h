// What the debugger asks of the core: checkpoints, conditions to stop on, and a look at memory.
// Like npu.h, this file is also cffi's declarations.
#pragma once

#include "npu.h"

// ---- Checkpoints, numbered from 0 for the oldest that is kept

// False if memory runs out.
bool npu_checkpoint(NpuMachine *machine);
// Goes back to a checkpoint and forgets the later ones. False if part of it could not be saved.
bool npu_restore(NpuMachine *machine, uint32_t checkpoint);
void npu_forget(NpuMachine *machine, uint32_t checkpoint);

typedef struct {
  uint64_t total;
  uint64_t next; // what one more would cost: the arena, and the pages written since the last
} NpuHistoryBytes;

NpuHistoryBytes npu_history_bytes(const NpuMachine *machine);

// What the last npu_run left of its effort. It is negative if the last action cost more.
int64_t npu_effort_left(const NpuMachine *machine);

// ---- Stopping

// A moment of the run: just before a core starts the instruction with this many before it.
// Moments are ordered by these members in turn. Core -1 stands for the start of the cycle.
typedef struct {
  uint64_t cycle;
  int32_t core;
  uint64_t instructions;
} NpuMoment;

typedef enum {
  NPU_CONSTANT,
  NPU_REGISTER,
  NPU_BLOCK_IDX,
  NPU_SUB_BLOCK_IDX,
  NPU_CORE_ID,
  NPU_CYCLE,
  NPU_PC,
  NPU_PASS,  // as in NpuSite, for an instruction that counts its passes
  NPU_DEPTH, // of the followed core's calls
  NPU_CHOOSE,
  NPU_ADD,
  NPU_SUBTRACT,
  NPU_MULTIPLY,
  NPU_DIVIDE,
  NPU_REMAINDER,
  NPU_AND,
  NPU_OR,
  NPU_XOR,
  NPU_SHIFT_LEFT,
  NPU_SHIFT_RIGHT,
  NPU_LESS,
  NPU_EQUAL,
} NpuOperator;

// A condition is a tree of these. Operands are the indices of earlier nodes. One that has no
// value, such as a division by zero, holds, so that the user hears of it.
typedef struct {
  NpuOperator op;
  uint32_t operands[3];
  int64_t value; // of a constant; of a register, its number
} NpuNode;

typedef enum {
  NPU_BEFORE,       // any instruction
  NPU_AFTER_CHANGE, // one that changed register `address`
  NPU_AFTER_WRITE,  // the dispatch of one that writes a watched byte
} NpuTriggerKind;

typedef struct {
  NpuTriggerKind kind;
  int32_t core;          // or -1 for any
  uint32_t pc, end_pc;   // the instructions concerned
  uint64_t instructions; // that the core has run, at least
  int32_t condition;     // a node, or -1
  uint64_t address, length;
  const uint8_t *watched; // a byte for each of `length`, not zero if it counts; NULL if all do
  // A quick test for NPU_BEFORE: the condition is false while x[guard] - low < span, unsigned.
  uint8_t guard;
  uint64_t low, span;
} NpuTrigger;

// The caller keeps what this points to alive while it is armed.
typedef struct {
  const NpuTrigger *triggers;
  uint32_t trigger_count;
  const NpuNode *nodes;
  NpuMoment after, before; // only moments strictly between these count
  bool find_last;          // do not stop, but remember the latest hit
  int32_t followed_core;   // whose calls to keep track of, or -1
  int64_t depth;           // of those calls, at `after`
  // Remember the last completed write to these bytes by `writer_core`, or by any if that is -1.
  uint64_t written_address, written_length;
  int32_t writer_core;
} NpuSearch;

enum { NPU_MAX_FIRED = 16, NPU_MAX_CALLS = 256 };

typedef struct {
  uint32_t fired_count; // zero if nothing was hit
  uint32_t fired[NPU_MAX_FIRED];
  NpuMoment moment;
  NpuMoment previous; // for a trigger after an instruction, that instruction's
  uint32_t previous_pc;
  int64_t old_value; // of the register that it wrote
  int64_t depth;
} NpuHit;

typedef struct {
  NpuHit hit;
  bool written;
  NpuSite writer;
  int64_t depth;
  uint32_t calls[NPU_MAX_CALLS]; // the pc of call d is at d % NPU_MAX_CALLS
} NpuFound;

// Starts a search, or with NULL ends it. False if memory runs out.
bool npu_arm(NpuMachine *machine, const NpuSearch *search);
const NpuFound *npu_found(const NpuMachine *machine);

// A run in lockstep is slower, but wherever it stops, all cores and pipes are at that moment.
void npu_set_lockstep(NpuMachine *machine, bool lockstep);

// ---- Looking

typedef struct {
  uint64_t instructions;
  uint64_t block_started, last_dispatch; // cycles
  bool running;                          // its scalar unit is neither off nor waiting
} NpuProgress;

// One for each core.
void npu_progress(const NpuMachine *machine, NpuProgress *cores);

typedef struct {
  NpuSite site;
  uint64_t done; // the cycle at which it will be; 0 if it has not started
  uint8_t opcode;
  uint8_t src, dst, id; // of a set_flag or wait_flag
} NpuQueued;

// Copies out up to `capacity` of a pipe's unfinished instructions, oldest first, and returns how
// many there are.
uint32_t npu_queue(const NpuMachine *machine, uint32_t core, uint32_t pipe, NpuQueued *queued,
                   uint32_t capacity);

// Drains one core's pipes. Take a checkpoint first, and restore it afterwards.
void npu_settle(NpuMachine *machine, uint32_t core);

typedef enum { NPU_UNDEFINED = 1, NPU_UNFINISHED = 2 } NpuByteMark;

// The bytes from `address` to the end of its memory or tensor; 0 if it is in none.
uint64_t npu_extent(NpuMachine *machine, uint32_t core, uint64_t address);

// Reads within that extent, as `core` sees it, with NpuByteMark bits for each byte.
void npu_read(NpuMachine *machine, uint32_t core, uint64_t address, uint64_t length, uint8_t *bytes,
              uint8_t *marks);

// ---- One instruction that moves or computes data, apart from the run

typedef enum { NPU_READS = 1, NPU_WRITES = 2, NPU_LEAVES_UNDEFINED = 4 } NpuRunMode;

// Consecutive bytes of a footprint.
typedef struct {
  uint64_t low, high;
  uint32_t operand;
  uint32_t mode; // NpuRunMode bits
} NpuRun;

typedef struct {
  int64_t operands[NPU_MAX_FORM_SIZE]; // with their defaults
  uint64_t given;                      // a bit for each operand
  bool in_bounds;                      // every address is legal, so npu_apply may be called
  bool indirect;                       // the data decides part of the footprint
  uint64_t run_count;
} NpuResolved;

// Works out the operands and the footprint that the instruction at `pc` has with these registers,
// and copies out up to `capacity` runs. False if an operand is out of its range. If `planes` is not
// NULL, it holds each operand's data up to the end of its memory, and indirect runs are included.
bool npu_resolve(NpuMachine *machine, uint32_t core, uint32_t pc, const int64_t *registers,
                 uint8_t *const *planes, NpuResolved *resolved, NpuRun *runs, uint64_t capacity);

// Runs a copy or an mmad on the caller's bytes instead of the machine's. Plane i stands for the
// memory from address operand i on: it covers that operand's runs and NPU_PLANE_SLACK more bytes,
// and is aligned like the address. With `as_tags`, a copy moves its bytes without converting them.
// False if memory runs out.
enum { NPU_PLANE_SLACK = 1024 };
bool npu_apply(NpuMachine *machine, uint32_t pc, const int64_t *registers, uint8_t *const *planes,
               bool as_tags);
