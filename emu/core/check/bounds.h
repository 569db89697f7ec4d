// Where an access may lie: its window, its memory or tensor, and its buffer.
#pragma once

#include "../machine.h"

// `space` may be NULL. A memory that this kind of core lacks has no bytes.
static inline bool may_address(const Row *row, unsigned operand, const Space *space) {
  return space && row->memories[operand] >> space->memory & 1 &&
         (space->size || space->memory == MEMORY_GM);
}

static inline bool space_holds(const Space *space, Span bytes) {
  return bytes.low >= space->base && bytes.high <= space->base + space->size;
}

// An address operand names a tensor if its constant `offset` lies in the tensor's window. A wild
// index must not lead from there into another tensor.
static inline bool leaves_named_tensor(const Machine *machine, uint64_t offset, uint64_t address) {
  uint64_t named = tensor_index(offset);
  return named < machine->launch.tensor_count && tensor_index(address) != named;
}

// Each fills in `fault`, but for its site, and returns false if the instruction cannot run.
bool check_named_tensors(const Machine *machine, const Template *template, const Op *op,
                         NpuFinding *fault);
bool check_addresses(const Machine *machine, Core *core, const Op *op, NpuFinding *fault);
bool check_bounds(const Machine *machine, Core *core, const Op *op, const Footprint *footprint,
                  NpuFinding *fault);

// Reports `finding` if its bytes overrun the buffer `named`, or with NO_BUFFER the one that they
// start in. Returns a span around them in which any access is as good.
Span check_buffer(Machine *machine, int32_t named, NpuFinding finding);

// check_buffer for each operand's accesses taken together, from `first` on. This and the
// next return false if they report something.
bool check_buffers(Machine *machine, const NpuSite *site, const Template *template,
                   const Footprint *footprint, uint32_t first);

bool check_overlap(Machine *machine, const NpuSite *site, const Op *op, const Operands *data,
                   const Footprint *footprint);

// A finding that carries the instruction's operands.
NpuFinding finding_with_operands(NpuKind kind, const Op *op);
