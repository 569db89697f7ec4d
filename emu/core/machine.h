// The whole machine. What changes as time passes is in the arena (State, and all it points to)
// or in Paged arrays; the rest is fixed at launch or is scratch.
#pragma once

#include "control/clock.h"
#include "control/code.h"
#include "memory/space.h"
#include "npu_replay.h"
#include "timing/timing.h"
#include "units/host.h"

#include <pthread.h>

enum { PIPES = 7, PRINT_CAPACITY = 1024 };

typedef struct Machine Machine;
typedef struct Races Races;
typedef struct Pitches Pitches;
typedef struct Sources Sources;
typedef struct Results Results;
typedef struct Owners Owners;
typedef struct Replay Replay;
typedef struct Coherence Coherence;
typedef struct Findings Findings;
typedef struct Batch Batch;
typedef struct Debug Debug;
typedef struct Profiler Profiler;
typedef struct ICache ICache;
typedef struct Cross Cross;
typedef struct Unit Unit;
typedef struct CheckedRange CheckedRange;
typedef struct Origins Origins;
typedef struct Memos Memos;

// An instruction from its dispatch until it completes.
typedef struct {
  NpuSite site;
  Cycle started, done;
  Clock clock; // what happens before it: as of its dispatch, and then as of its issue
  uint32_t tick;
  bool moves_data;
  bool uses_gm, uses_writable_gm;
  bool early_set; // a set_flag dispatched before the wait for the previous one
  Tag scalar_tag; // in a replay: of the register that gave its float operand
  uint64_t memo;  // the serial of the memo that has its footprint, or 0
  Op op;
  Cost cost;
} Entry;

typedef struct {
  Entry *ring;
  uint32_t ring_mask, depth, max_in_flight;
  uint64_t retired, issued, dispatched; // over all blocks; retired <= issued <= dispatched
  uint64_t block_start;                 // `dispatched` when this block began
  Cycle next_issue, last_done;
  NpuActivity blocked; // why the next entry cannot start, or NPU_IDLE
  Clock clock;
  uint64_t busy_cycles;
} Queue;

static inline Entry *queue_entry(const Queue *queue, uint64_t number) {
  return &queue->ring[number & queue->ring_mask];
}

typedef struct {
  uint32_t sets, waits; // carried out
  int32_t unwaited;     // sets dispatched, less waits dispatched
  uint32_t wait_tick;   // of the last wait
  Cycle up_at;
  Clock clock;
  NpuSite set_site; // of the last set
} Flag;

typedef enum {
  SCALAR_OFF,
  SCALAR_RUNNING,
  SCALAR_BLOCKED,
  SCALAR_ENDING, // halted and drained
  SCALAR_FAULTED
} ScalarState;

typedef struct {
  int64_t x[DISCARD + 1];
  uint32_t stamps[DISCARD + 1]; // of each register's last writer; see check/register_types.h
  const Insn *next;
  Cycle cycle;
  uint64_t instructions;
  uint64_t hook_passed; // `instructions` + 1 once `next` is past the point of stopping
  ScalarState state;
  NpuActivity blocked;
  uint8_t src, dst, id; // what it is blocked on
  uint32_t line;        // in the I-cache
  Clock clock;
  uint32_t store_tick;
  uint64_t order;
  Cycle resumes; // what it waits for comes at this cycle
  Cycle busy_cycles;
  bool needs_turn;      // `next` can be seen by other cores
  uint32_t *passes;     // by Insn.counter
  uint64_t *data_lines; // the data cache's tags
  CheckedRange *ranges, *open_ranges;
  ICache *icache;
} Scalar;

// The last instruction dispatched in this block that writes a result register.
typedef struct {
  NpuSite site;
  uint32_t tick; // 0 if there is none
} ResultWriter;

// A core's next action is the earliest of these; a tie goes to the lowest.
enum { WAKE_RETIRE = 0, WAKE_ISSUE = PIPES, WAKE_SCALAR = 2 * PIPES, WAKES };

typedef struct Core {
  Cycle wake[WAKES]; // retire and issue, each plus a pipe
  uint32_t index, block, sub_block;
  uint8_t kind, pipe_mask; // CORE_*; bit p for pipe p
  uint8_t queued_pipes;    // those of them that the kernel uses, apart from S
  uint32_t blocks_done;
  Cycle now; // of its last action
  Cycle block_started, active_cycles;
  Scalar scalar;
  Queue queues[PIPES];
  Flag *flags[PIPES][PIPES]; // [src][dst], each EVENT_IDS long; NULL until used
  Unit *units;               // the unit flags of L0C
  Cross *cross;
  Space memories[MEMORIES]; // by MEMORY_*; GM's place is unused
  ResultRegisters results;  // data, like the memories: effects write them
  ResultWriter result_writers[RESULT_REGISTERS];
  uint64_t random;  // for shuffling
  NpuFinding fault; // waiting for its time to come
} Core;

typedef struct {
  Cycle now;        // no core has an action before it
  NpuStatus status; // NPU_PAUSED until the run ends
  uint32_t next_block, blocks_done;
  Cycle last_end;
  uint64_t *turns; // a tournament tree over the cores' next actions
  uint32_t turn_leaves;
  Findings *findings;
  uint64_t prints;
} State;

// A quick test that skips the debugger's hook: it is not called while x[reg] - low < span,
// unsigned.
typedef struct {
  uint64_t low, span;
  uint8_t reg;
} Guard;

struct Machine {
  NpuChip chip;
  NpuLaunch launch;
  NpuOptions options;
  HostKernels kernels;
  Code code;
  Arena arena;
  State *state;
  Core *cores; // in the arena
  uint32_t core_count, cores_per_block;
  Space *tensors; // in the arena: the launch's, then the argument block
  GmModel *gm;
  Races *races;
  Owners *owners;
  Pitches *pitches;
  Sources *sources;
  Results *results;
  Coherence *coherence;
  Origins *origins;
  Batch *batch;
  Memos *memos;
  History *history;
  Debug *debug;
  Profiler *profiler;
  Replay *replay;
  NpuReach *reaches;     // by pc, while Python looks for an endless loop
  const uint32_t *lines; // by pc
  atomic_bool sum_gave_infinity;
  Guard *guards;        // by pc, while `debug` is set
  pthread_mutex_t lock; // for what the data threads share
  Footprint footprint;  // the control thread's
  Footprint resolved;   // the same, without aliases
  bool has_aliases;
  NpuPrint *prints;
  uint32_t print_count;
  int64_t effort;   // left in this call
  Cycle limit;      // nothing happens at or after it in this call
  Core *acting;     // whose turn it is
  Cycle horizon;    // that core may do what others can see only before it
  bool stopping;    // the debugger has asked to
  bool watching;    // debug_watches_memory, for this call
  bool has_effects; // anything looks at an instruction when it completes
  // No core may run ahead of another, nor a scalar unit ahead of its pipes. It is slower and
  // gives the same results, and wherever the run stops the state is that of one moment.
  bool lockstep;
};

static inline bool checks(const Machine *machine, NpuKind kind) {
  return machine->options.checks >> kind & 1;
}

static inline void note_reach(Machine *machine, uint32_t pc, Span bytes) {
  NpuReach *reach = &machine->reaches[pc];
  reach->low = reach->high ? min_u64(reach->low, bytes.low) : bytes.low;
  reach->high = max_u64(reach->high, bytes.high);
}

// The memory or tensor in whose window an address lies, or NULL.
static inline Space *space_at(const Machine *machine, Core *core, uint64_t address) {
  uint64_t window = window_index(address), tensor = tensor_index(address);
  if (window - MEMORY_UB < MEMORIES - MEMORY_UB) return &core->memories[window];
  return tensor <= machine->launch.tensor_count ? &machine->tensors[tensor] : NULL;
}
