// The emulator core, as Python sees it. This file is also cffi's declarations, so it holds
// plain C only.
//
// A machine is one launch of one kernel. Call npu_run until it finishes or faults, then read
// the totals, prints and findings. Where a run pauses never changes its outputs or cycles. The
// core trusts no instruction word, and names nothing: it reports numbers, and Python words them.
//
// The life of one instruction, `vadd.f16 zs, xs, ys, count=todo`:
//
// 0. Decode (control/code.c). At launch its words become an Insn, and a Template that holds its
//    constant operands.
// 1. Dispatch (control/scalar.c, dispatch.c). The scalar unit reaches it and fills in `todo` from
//    its register, which gives an Op. The Op's Handler (units/) lists the bytes that it will read
//    and write: its Footprint. check/bounds.c tests those, timing/ works out its Cost, and it
//    joins the queue of pipe V as an Entry. The scalar unit goes on at once, unless that is full.
// 2. Issue (control/pipes.c). Pipe V starts the Entry once those before it have started and no
//    wait_flag or barrier holds the queue. The Entry takes the pipe's vector clock, which says
//    what happens before it (control/ordering.h). A copy asks the model of L2 and HBM here.
// 3. Retire (control/pipes.c). At the cycle when it completes, check/races.c compares its
//    Footprint and clock with earlier accesses. All its reads and writes count as made now.
// 4. Data effect (data/batch.c). No number has been computed yet: the Op waits in a batch, as an
//    Effect. The batch is applied when it is full, or when a scalar load, another core or the
//    caller needs the data. Then data/undefined.c updates the shadow memory, and the Handler adds.
//
// Steps 1 to 3 are *actions*, which control/scheduler.c does in order of cycle, core and pipe, on
// one thread. Their timing never reads data, so step 4 can come late and use several threads, and
// a timing-only run can leave it out. debug/ stops a run and takes it back; profile/ only watches.
#pragma once

#include "npu_generated.h" // NpuChip and the table's sizes
#include <stdbool.h>
#include <stdint.h>

typedef struct Machine NpuMachine;

// ---- Launching

typedef enum { NPU_IN, NPU_OUT, NPU_INOUT, NPU_WORKSPACE, NPU_CONST } NpuRole;

// Memory of a device, which outlives the launch. The caller owns both arrays, and the core updates
// them in place.
typedef struct {
  uint64_t size;
  // A bit for each byte, and 8 spare bytes: whether it is defined. With NULL, the data of its
  // tensors is private to the launch, and they share only their place in L2.
  uint8_t *defined;
  uint64_t *l2_stamps; // one for each line, and a spare one; see timing/l2.h
} NpuAllocation;

// The caller owns `bytes` and keeps them alive; in a timing-only run they may be NULL. The core
// fills a private output or workspace with 0xFF.
typedef struct {
  uint8_t *bytes;
  uint64_t size;
  NpuRole role;
  const NpuAllocation *allocation; // NULL for a tensor that is private to the launch
  uint64_t offset;                 // of `bytes` in the allocation
} NpuTensor;

// What earlier launches left in L2. All zeros is an empty L2 that is private to the launch.
typedef struct {
  uint64_t fills; // NpuTotals.l2_fills of the last launch
  uint8_t *dirty; // a byte for each line of L2, which the core updates in place
} NpuL2;

typedef struct {
  uint64_t address, size;
} NpuBuffer;

// The cores that one block runs on.
typedef enum { NPU_ON_COUPLED, NPU_ON_VECTOR, NPU_ON_CUBE, NPU_ON_GROUP } NpuPlacement;

// npu_create copies everything but the tensors' bytes, their allocations and `l2.dirty`.
typedef struct {
  const uint32_t *code;
  uint32_t code_words;
  uint32_t cube_entry, vector_entry; // for NPU_ON_GROUP; other kernels start at 0
  const NpuBuffer *buffers;
  uint32_t buffer_count;
  const NpuTensor *tensors;
  uint32_t tensor_count;
  const int64_t *arguments; // the block at Para_base
  uint32_t argument_count;
  NpuPlacement placement;
  uint32_t blocks;
  uint32_t concurrent_blocks; // how many run at once, each on a core or a group
  const NpuBuffer *needed;    // what a timing-only run computes all the same; see data/needed.h
  uint32_t needed_count;
  NpuL2 l2;
  bool code_cached; // the I-caches still hold this code, from the launch before
  bool is_first;    // the first launch of a process, which pays for starting the cores
} NpuLaunch;

// Sets of host instructions, narrowest first. A host may lack one and still have a wider one.
typedef enum {
  NPU_SIMD_PORTABLE,
  NPU_SIMD_DOTPROD,
  NPU_SIMD_AVX2,
  NPU_SIMD_AVX_VNNI,
  NPU_SIMD_AVX512
} NpuSimd;

typedef struct {
  uint32_t checks; // bit k enables the check of NpuKind k
  bool timing_only;
  bool shuffle;
  uint64_t shuffle_seed;
  uint64_t max_cycles;
  uint32_t threads;
  NpuSimd simd; // the widest to use, if the host has it
} NpuOptions;

bool npu_has_simd(NpuSimd simd);

// NULL if memory runs out.
NpuMachine *npu_create(const NpuChip *chip, const NpuLaunch *launch, const NpuOptions *options);
void npu_destroy(NpuMachine *machine);

// What the checks need to know of the source. `lines` has, for each word of the code, a number that
// the instructions of one source line share; the caller keeps it alive. `argument_types` has the
// TYPE_* of each argument.
void npu_describe_source(NpuMachine *machine, const uint32_t *lines, const uint8_t *argument_types);

// ---- Running

typedef enum {
  NPU_PAUSED,  // the effort is spent
  NPU_REACHED, // all that happens before `until` is done, and nothing later
  NPU_STOPPED, // by the debugger's conditions
  NPU_FINISHED,
  NPU_FAULTED,
  NPU_OUT_OF_MEMORY,
} NpuStatus;

// `effort` bounds the host's work, in units of about a nanosecond; it is counted, not timed.
NpuStatus npu_run(NpuMachine *machine, uint64_t until, uint64_t effort);

// ---- Results

typedef struct {
  uint64_t cycles; // so far, or from launch to the last block's end
  uint64_t instructions;
  uint32_t blocks_done;
  uint32_t cores; // in use; group g's cube core is followed by its vector cores
  uint32_t findings;
  uint64_t prints;
  uint64_t l2_fills;
  bool sum_gave_infinity; // an f16 sum had inf among its results
} NpuTotals;

void npu_totals(const NpuMachine *machine, NpuTotals *totals);

// A byte for each word of the code: whether some core has come to an instruction that starts there.
typedef enum { NPU_EVER = 1, NPU_RECENTLY = 2 } NpuReached;
const uint8_t *npu_reached(const NpuMachine *machine);

// One execution of one instruction.
typedef struct {
  uint32_t core, block;
  uint32_t pc;    // in words
  uint32_t pass;  // how often this block had run the instruction before; 0 for plain scalar ones
  uint64_t order; // rises with dispatch order within a core's block
  uint64_t cycle; // of its dispatch, or a little before for a scalar load or store
} NpuSite;

typedef struct {
  NpuSite site;
  int64_t values[16];
} NpuPrint;

// Moves out up to `capacity` of the oldest prints, and returns how many. A run pauses when many
// are waiting, and drops them if it goes on before any is taken.
uint32_t npu_take_prints(NpuMachine *machine, NpuPrint *prints, uint32_t capacity);

typedef enum {
  NPU_OUT_OF_BOUNDS,
  NPU_WRONG_MEMORY,
  NPU_MISALIGNED,
  NPU_BAD_OPERAND,
  NPU_READ_ONLY,
  NPU_BAD_INSTRUCTION,
  NPU_TRAP,
  NPU_TIMEOUT,
  NPU_DEADLOCK,
  NPU_SKIPPED_DATA, // a timing-only run loads bytes that it did not compute
  NPU_RACE,         // the first check; the kinds above are faults
  NPU_MISSING_BARRIER,
  NPU_BUFFER_OVERRUN,
  NPU_FLAG_DOUBLE_SET,
  NPU_FLAG_LEFT_SET,
  NPU_UNDEFINED_DATA,
  NPU_UNWRITTEN_OUTPUT,
  NPU_OPERAND_OVERLAP,
  NPU_LAYOUT_MISMATCH,
  NPU_SCALAR_CACHE,
  NPU_NON_FINITE, // only hinted at, by NpuTotals; a replay finds it (npu_replay.h)
  NPU_COUNTER_OVERFLOW,
  NPU_TYPE_MISMATCH,
  NPU_LOST_RESULT,
  NPU_UNSORTED_INPUT,
  NPU_CARD_LIMIT,
  NPU_KINDS,
} NpuKind;

// Tells the cases of one kind apart.
typedef enum {
  NPU_PLAIN,
  NPU_ZERO_DIVISOR,      // bad-operand
  NPU_COUNTER_FULL,      // bad-operand
  NPU_GATHER_OFFSET,     // a fault or undefined data that comes from a gather's offsets
  NPU_PAST_THE_END,      // bad-instruction
  NPU_BAD_TARGET,        // bad-instruction: a jump to where no instruction starts
  NPU_NOT_ON_THIS_CORE,  // bad-instruction
  NPU_CROSS_COUNTER,     // flag-left-set: a counter is up
  NPU_CROSS_UNMATCHED,   // flag-left-set: the other cores never signalled
  NPU_BACKWARD,          // race, missing-barrier: the later access is not further down the code
  NPU_MAYBE_REVERSED,    // race: a hint that earlier passes may race the other way round too
  NPU_ACROSS_CORES,      // race: within one block
  NPU_ACROSS_BLOCKS,     // race
  NPU_WITHIN_REPEAT,     // operand-overlap
  NPU_ACROSS_REPEATS,    // operand-overlap
  NPU_NO_DCCI,           // scalar-cache
  NPU_SHARED_LINE,       // scalar-cache
  NPU_STALE_LINE,        // scalar-cache
  NPU_LATE_DCCI,         // scalar-cache
  NPU_ORIGIN_UNKNOWN,    // undefined-data: there are too many origins to tell them apart
  NPU_ALONG_DEPTH,       // layout-mismatch: in an operand of an mmad, along k
  NPU_ALONG_LINES,       // layout-mismatch: likewise, along m or n
  NPU_RESULT_REGISTER,   // race, undefined-data: of a getspr; `other` last wrote the register
  NPU_SPOILT_RESULT,     // undefined-data: likewise, but it was computed from undefined data
  NPU_OUTSIDE_FIELD,     // card-limit: `operand` is outside the chip's field for it
  NPU_SHORT_STRIDE,      // card-limit: the stride `operand` is shorter than a burst
  NPU_GAP_OUTSIDE_FIELD, // card-limit: the stride `operand` leaves a gap that has no encoding
  NPU_WRITES_TWICE,      // card-limit
  NPU_UNALIGNED_SCALAR,  // card-limit
  NPU_NO_SUCH_FLAG,      // card-limit
  NPU_TWO_MODES,         // card-limit: `other` signalled on the same id in another mode
  NPU_UNITS_FULL,        // flag-left-set: unit flags, on a card that keeps them
  NPU_OVERLAP_ON_CARD,   // operand-overlap: only by the card's stricter rule
  NPU_SCALE_WORD,        // type-mismatch: a word of `scales` chooses the other 8-bit type
  NPU_LEFT_OUT,          // any check: stands for all of its kind past NPU_MAX_FINDINGS
} NpuReason;

// A fractal's first element, as a row and a column of the matrix that was copied to L1.
typedef struct {
  int32_t row, column;
} NpuFractal;

// The earliest occurrence of one kind of trouble at one instruction, or pair of them.
typedef struct {
  NpuKind kind;
  NpuReason reason;
  uint64_t count;
  NpuSite site;
  bool has_other;
  NpuSite other;
  uint8_t operand, other_operand; // the address operands concerned
  bool writes, other_writes;      // whether those accesses write
  uint64_t address, length;       // the bytes concerned
  // Each of the rest serves only the kinds that its comment names.
  uint32_t given;                      // faults: a bit for each of `operands`, if they are known
  int64_t operands[NPU_MAX_FORM_SIZE]; // faults
  uint32_t buffer;                     // buffer-overrun: the index of the one that is overrun
  uint8_t pipe, other_pipe;            // race, missing-barrier
  uint64_t missing_bytes;              // unwritten-output, whose `address` is the first gap
  struct {
    uint8_t src, dst, id; // a cross-core counter has only an id
    uint32_t sets;        // of a flag, or the signals that a counter holds
    uint32_t core;        // that owns a counter
  } flag;                 // the findings about flags and counters
  struct {
    uint32_t written, used; // in rows
  } pitch;                  // layout-mismatch in L0C
  struct {
    NpuFractal before, found, expected;
    uint32_t load_pc; // `other` is the copy
  } misplaced;        // layout-mismatch before L0C
  struct {
    int64_t value;
    uint8_t reg, given, used; // the last two are TYPE_*
  } typed;                    // type-mismatch
  struct {
    uint32_t record; // the first that is out of order, in the list `operand`
    float score, previous;
  } order; // unsorted-input
} NpuFinding;

// Of each kind.
#define NPU_MAX_FINDINGS 4096

// Copies out up to `capacity` findings in no special order, and returns how many. With NULL for
// `findings`, only counts them.
uint32_t npu_findings(const NpuMachine *machine, NpuFinding *findings, uint32_t capacity);

// ---- Looking inside

typedef enum {
  NPU_IDLE,
  NPU_RUNNING,
  NPU_WAITS_FOR_FLAG,  // a wait_flag whose flag is down
  NPU_WAITS_FOR_CLEAR, // a set_flag whose flag is still up
  NPU_WAITS_FOR_UNITS, // a unit flag
  NPU_WAITS_FOR_QUEUE, // the scalar unit: the queue of pipe `dst` is full
  NPU_WAITS_FOR_DRAIN, // the scalar unit: halt or pipe_barrier all
  NPU_WAITS_FOR_CROSS, // the scalar unit: counter `id` is zero
} NpuActivity;

typedef struct {
  NpuActivity activity;
  NpuSite site;         // the instruction that runs or waits
  uint8_t src, dst, id; // what it waits for
  uint32_t queued, in_flight;
  uint64_t instructions;
  uint64_t busy_cycles; // with an instruction under way; flags and barriers are not work
} NpuPipeView;

typedef struct {
  uint64_t sets, waits; // carried out in this block; the flag is up if they differ
  uint32_t set_pc;      // of the last set
  uint64_t up_at;       // the cycle at which that set takes effect
} NpuFlagView;

typedef struct {
  uint8_t pipe_mask; // bit p: the core has pipe p
  bool active;       // running a block
  uint32_t block, sub_block, blocks_done;
  uint32_t pc;
  uint64_t cycle;         // the scalar unit's
  uint64_t active_cycles; // summed over its finished blocks
  uint64_t instructions;  // over all its blocks
  uint64_t icache_hits, icache_misses;
  int64_t registers[32];
  uint64_t results[8];     // the special registers from `kept` on
  uint8_t defined_results; // a bit for each
  NpuPipeView pipes[7];
  NpuFlagView flags[7][7][8]; // [src][dst][id]
  uint8_t cross_counters[16];
} NpuCoreView;

// Summed over the cores of one kind.
typedef struct {
  uint32_t cores;
  uint8_t pipe_mask;
  uint64_t icache_hits, icache_misses;
  uint64_t busy_cycles[7], instructions[7]; // by pipe
} NpuUsage;

// The second has the vector cores of a mixed kernel, and otherwise no cores.
void npu_usage(const NpuMachine *machine, NpuUsage kinds[2]);

void npu_view_core(const NpuMachine *machine, uint32_t core, NpuCoreView *view);
