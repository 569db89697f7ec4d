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
#include "isa_generated.h" // Op, with a struct of operands for each form; OP_*, TYPE_* and keywords

// The index of an operand, and whether the instruction gave it: GIVEN(op, vector, count).
#define OPERAND(form, name) ((offsetof(Op, form.name) - offsetof(Op, operands)) / sizeof(int64_t))
#define GIVEN(op, form, name) ((op)->given >> OPERAND(form, name) & 1)

enum { ON_CHIP_SLACK = 1024, SCRATCH_BYTES = 1 << 20 };

// What one host thread owns.
typedef struct {
  NpuSimd simd;
  uint8_t *scratch; // 64-byte aligned; nothing in it lasts from one call to the next
} HostThread;

// Host pointers to where the address operands point, by operand.
typedef struct {
  uint8_t *at[MAX_ADDRESSES];
  HostThread *host;
} Operands;

// Undefined data is followed in a plane of tags, one for each byte and laid out like the data,
// so an instruction that only moves bytes can move their tags with the same code. Zero means
// defined. Any other tag tells where the byte came from: a result takes the first such tag among
// the bytes that it depends on, in every one of its own bytes.
typedef uint8_t Tag;
typedef struct TagTable TagTable;

// For compare results, where only some bits of a byte may be undefined.
Tag tag_with_bits(TagTable *table, Tag origin, uint8_t undefined_bits);
uint8_t tag_bits(const TagTable *table, Tag tag);

// An offset that a gather cannot use.
typedef struct {
  NpuKind kind; // NPU_MISALIGNED; bounds are the core's to check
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

  // Optional: adds the reads whose addresses are in the data. False if one is bad.
  bool (*indirect)(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad);

  // Optional: called only if the bounds of a read and of a write meet. With `indirect` it is called
  // after that; otherwise at dispatch, and `data` is NULL.
  bool (*overlaps)(const Op *op, const Operands *data, Overlap *overlap);
} Handler;

// The `propagate` of an instruction that only moves bytes: its `execute` moves the tags too.
static inline void move_tags(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  (void)data, (void)table;
  op_row(op)->handler->execute(op, tags);
}
