// What the core asks of an instruction that moves or computes data.
//
// By the time a handler sees an Op, every operand is within its range, has its default, and obeys
// the table's rules, and every address is aligned and in the right window. `execute` and
// `propagate` run only after the footprint has passed the bounds check. They may run on any
// thread, and must touch no byte of GM outside the footprint; on chip they may read, but not
// write, the rest of a datablock or fractal (memories end in ON_CHIP_SLACK spare bytes).
#pragma once

#include "../memory/region.h"
#include "../npu.h"
#include "host.h"
#include "isa_generated.h" // Op, with a struct of operands for each form; OP_*, TYPE_* and keywords

// The index of an operand, and whether the instruction gave it: GIVEN(op, vector, count).
#define OPERAND(form, name) ((offsetof(Op, form.name) - offsetof(Op, operands)) / sizeof(int64_t))
#define GIVEN(op, form, name) ((op)->given >> OPERAND(form, name) & 1)

// The matrices that a Fixpipe moves. Only rows that can write nd have a `batch`.
static inline int64_t fixpipe_batch(const Op *op) {
  return op->fixpipe.layout == LAYOUT_ND ? op->fixpipe.batch : 1;
}

// A batch stride of zero reads one matrix again and again.
static inline int64_t fixpipe_distinct_sources(const Op *op) {
  return op->fixpipe.src_batch_stride ? fixpipe_batch(op) : min_i64(fixpipe_batch(op), 1);
}

enum { ON_CHIP_SLACK = 1024, SCRATCH_BYTES = 1 << 20 };

// What one host thread owns.
typedef struct {
  const HostKernels *kernels;
  uint8_t *scratch; // 64-byte aligned; nothing in it lasts from one call to the next
} HostThread;

// The special registers that pipe V writes. Index and bit 0 stand for SPR_KEPT.
typedef struct {
  uint64_t values[RESULT_REGISTERS];
  uint8_t meaningful; // written in this block, by an instruction whose operands give it a meaning
  uint8_t spoilt;     // computed from undefined data
  uint8_t tags[RESULT_REGISTERS]; // only for the replay that follows NaN and inf
  bool wants_extreme; // finding it takes a second pass, which most kernels can do without
} ResultRegisters;

// Host pointers to where the address operands point, by operand.
typedef struct Operands {
  uint8_t *at[MAX_ADDRESSES];
  HostThread *host;
  ResultRegisters *results;
} Operands;

static inline void set_result(const Operands *data, unsigned name, uint64_t value,
                              bool meaningful) {
  unsigned bit = 1 << (name - SPR_KEPT);
  data->results->values[name - SPR_KEPT] = value;
  data->results->meaningful = (data->results->meaningful & ~bit) | (meaningful ? bit : 0);
}

// For `propagate`: all the registers that the instruction writes depend on undefined data.
static inline void spoil_results(const Op *op, const Operands *data) {
  data->results->spoilt |= op_row(op)->results;
}

// Undefined data is followed in a plane of tags, one for each byte and laid out like the data,
// so an instruction that only moves bytes can move their tags with the same code. Zero means
// defined. Any other tag tells where the byte came from: a result takes the first such tag among
// the bytes that it depends on, in every one of its own bytes.
typedef uint8_t Tag;
typedef struct TagTable TagTable;

// For compare results, where only some bits of a byte may be undefined.
Tag tag_with_bits(TagTable *table, Tag origin, uint8_t undefined_bits);
uint8_t tag_bits(const TagTable *table, Tag tag);

// An offset in the data that an instruction cannot use.
typedef struct {
  NpuKind kind;     // NPU_MISALIGNED, or NPU_OUT_OF_BOUNDS if no Region could hold it
  unsigned operand; // that it is an offset from
  uint64_t address;
} BadOffset;

// A breach of the rule on how a vector instruction's destination may overlap a source.
typedef struct {
  NpuReason reason;
  unsigned source_operand;
  Span shared;
} Overlap;

typedef struct Handler {
  // Adds exactly the bytes read and written. It is called at least twice for each instruction,
  // so it must be quick. Writes with and without ACCESS_UNDEFINED must not overlap.
  void (*footprint)(const Op *op, Footprint *footprint);

  // Must leave the same bytes on every SIMD path, in padding too.
  void (*execute)(const Op *op, const Operands *data);

  // Writes a tag for every byte written without ACCESS_UNDEFINED. It is called just before
  // `execute`, and only if some byte read is undefined.
  void (*propagate)(const Op *op, const Operands *tags, const Operands *data, TagTable *table);

  // If `op->indirect`: adds the accesses whose place or length the data decides. False if an
  // offset is bad.
  bool (*indirect)(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad);

  // Optional: called only if the bounds of a read and of a write meet. If `op->indirect`, it is
  // called after `indirect`; otherwise at dispatch, and `data` is NULL.
  bool (*overlaps)(const Op *op, const Operands *data, Overlap *overlap);

  // If `indirect` adds writes: the most bytes from `dst` that they can reach, for timing-only runs.
  uint64_t (*longest_output)(const Op *op);
} Handler;

// The `propagate` of an instruction that only moves bytes: its `execute` moves the tags too.
static inline void move_tags(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  (void)data, (void)table;
  op_row(op)->handler->execute(op, tags);
}
