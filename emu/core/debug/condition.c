#include "condition.h"

#include "../control/scalar_access.h"

typedef struct {
  const NpuNode *nodes;
  const Core *core;
  int64_t depth;
  bool has_no_value;
} Evaluation;

static int64_t no_value(Evaluation *evaluation) {
  evaluation->has_no_value = true;
  return 0;
}

// Sums and products wrap, as they do in the assembler's expressions.
static int64_t apply(Evaluation *evaluation, NpuOperator op, int64_t a, int64_t b) {
  uint64_t x = a, y = b;
  switch (op) {
  case NPU_ADD: return x + y;
  case NPU_SUBTRACT: return x - y;
  case NPU_MULTIPLY: return x * y;
  case NPU_DIVIDE: return b == 0 ? no_value(evaluation) : b == -1 ? (int64_t)-x : a / b;
  case NPU_REMAINDER: return b == 0 ? no_value(evaluation) : b == -1 ? 0 : a % b;
  case NPU_AND: return a & b;
  case NPU_OR: return a | b;
  case NPU_XOR: return a ^ b;
  case NPU_SHIFT_LEFT: return y < 64 ? (int64_t)(x << y) : no_value(evaluation);
  case NPU_SHIFT_RIGHT: return y < 64 ? a >> y : no_value(evaluation);
  case NPU_LESS: return a < b;
  default: return a == b;
  }
}

// Loads and stores are added to their count only when their range closes.
static int64_t passes(const Scalar *scalar) {
  const Insn *insn = scalar->next;
  bool has_range = insn->kind == OP_LD || insn->kind == OP_ST;
  return scalar->passes[insn->counter] + (has_range ? scalar->ranges[insn->counter].count : 0);
}

static int64_t value_of(Evaluation *evaluation, uint32_t index) {
  const NpuNode *node = &evaluation->nodes[index];
  const Core *core = evaluation->core;
  switch (node->op) {
  case NPU_CONSTANT: return node->value;
  case NPU_REGISTER: return core->scalar.x[node->value];
  case NPU_BLOCK_IDX: return core->block;
  case NPU_SUB_BLOCK_IDX: return core->sub_block;
  case NPU_CORE_ID: return core->index;
  case NPU_CYCLE: return core->scalar.cycle;
  case NPU_PC: return core->scalar.next->pc;
  case NPU_PASS: return passes(&core->scalar);
  case NPU_DEPTH: return evaluation->depth;
  default: break;
  }
  int64_t first = value_of(evaluation, node->operands[0]);
  if (node->op == NPU_CHOOSE) return value_of(evaluation, node->operands[first ? 1 : 2]);
  return apply(evaluation, node->op, first, value_of(evaluation, node->operands[1]));
}

bool condition_holds(const NpuNode *nodes, uint32_t root, const Core *core, int64_t depth) {
  Evaluation evaluation = {nodes, core, depth, false};
  return value_of(&evaluation, root) || evaluation.has_no_value;
}
