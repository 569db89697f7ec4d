// The handlers of the instructions that compute. The arithmetic itself is in kernels/.
#include "kernels/kernels.h"
#include "tags.h"

static void execute_elementwise(const Op *op, const Operands *data) {
  bool floats = op->src_type == TYPE_F16 || op->src_type == TYPE_F32;
  walk(op, data, floats ? kernels(data)->floats : kernels(data)->integers);
}

static void execute_logic(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->logic);
}

static void execute_move(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->copy);
}

static void execute_convert(const Op *op, const Operands *data) {
  walk(op, data, kernels(data)->convert);
}

static void propagate_values(const Op *op, const Operands *tags, const Operands *data,
                             TagTable *table) {
  walk_singly(op, tags, trace_values, &(Tracing){data, table});
}

static void propagate_logic(const Op *op, const Operands *tags, const Operands *data,
                            TagTable *table) {
  if (GIVEN(op, vector, src1))
    walk_singly(op, tags, trace_logic, &(Tracing){data, table});
  else
    execute_move(op, tags);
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

const Handler elementwise_handler = {PLANNED, .execute = execute_elementwise,
                                     .propagate = propagate_values};
const Handler logic_handler = {PLANNED, .execute = execute_logic, .propagate = propagate_logic};
const Handler move_handler = {PLANNED, .execute = execute_move, .propagate = move_tags};
const Handler convert_handler = {PLANNED, .execute = execute_convert,
                                 .propagate = propagate_values};
const Handler compare_handler = {PLANNED, .execute = execute_compare,
                                 .propagate = propagate_compare};
const Handler select_handler = {PLANNED, .execute = execute_select, .propagate = propagate_select};
