// The handlers of the instructions that compute. The arithmetic itself is in kernels/.
#include "kernels/kernels.h"
#include "tags.h"

static const Kernels *kernels(const Operands *operands) {
#if HAVE_X86_SIMD
  if (operands->host->simd == NPU_SIMD_AVX512) return &AVX512_KERNELS;
  if (operands->host->simd == NPU_SIMD_AVX2) return &AVX2_KERNELS;
#endif
  (void)operands;
  return &PORTABLE_KERNELS;
}

static void execute_elementwise(const Op *op, const Operands *data) {
  switch (op->opcode) {
  case OP_VCOPY:
  case OP_VDUP: walk(op, data, kernels(data)->copy); break;
  case OP_VAND:
  case OP_VOR:
  case OP_VNOT: walk(op, data, kernels(data)->logic); break;
  case OP_VCONV: walk(op, data, kernels(data)->convert); break;
  default:
    walk(op, data,
         op->src_type == TYPE_F16 || op->src_type == TYPE_F32 ? kernels(data)->floats
                                                              : kernels(data)->integers);
  }
}

static void propagate_values(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  walk_singly(op, tags, trace_values, &(Tracing){data, table});
}

static void propagate_elementwise(const Op *op, const Operands *tags, const Operands *data,
                                  TagTable *table) {
  switch (op->opcode) {
  case OP_VCOPY:
  case OP_VNOT: walk(op, tags, kernels(tags)->copy); break;
  case OP_VAND:
  case OP_VOR: walk_singly(op, tags, trace_logic, &(Tracing){data, table}); break;
  default: propagate_values(op, tags, data, table);
  }
}

static void execute_compare(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->compare);
}

static void propagate_compare(const Op *op, const Operands *tags, const Operands *data,
                              TagTable *table) {
  walk_singly(op, tags, trace_compare, &(Tracing){data, table});
}

static void execute_select(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->select);
}

static void propagate_select(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  walk_singly(op, tags, trace_select, &(Tracing){data, table});
}

static void execute_reduce(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->reduce);
}

const Handler elementwise_handler = {PLANNED, .execute = execute_elementwise,
                                     .propagate = propagate_elementwise};
const Handler compare_handler = {PLANNED, .execute = execute_compare,
                                 .propagate = propagate_compare};
const Handler select_handler = {PLANNED, .execute = execute_select, .propagate = propagate_select};
const Handler reduce_handler = {PLANNED, .execute = execute_reduce, .propagate = propagate_values};
