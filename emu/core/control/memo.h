// Loops dispatch the same on-chip instruction with the same operands again and again, on every
// core. Remembering that it passed its checks, and what it costs, never changes a result.
#pragma once

#include "../machine.h"

enum { MEMO_BITS = 10, MEMO_VARIABLES = 8 };

struct Memo {
  const Template *template;
  int64_t registers[MEMO_VARIABLES];
  Cost cost;
  Op op;
};

// Where the instruction, with the registers as they are, is or would be remembered. NULL if it
// cannot be: what an access to GM costs depends on when it is made.
static inline Memo *memo_find(const Machine *machine, const Insn *insn, const int64_t *x,
                              bool *known) {
  const Template *template = insn->template;
  *known = false;
  if (template->variable_count > MEMO_VARIABLES || template->may_use_gm) return NULL;
  uint64_t hash = insn->pc;
  for (uint32_t index = 0; index < template->variable_count; index++)
    hash = hash * 1000003 + x[template->variables[index].reg];
  Memo *memo = &machine->memos[hash * 0x9E3779B97F4A7C15u >> (64 - MEMO_BITS)];
  *known = memo->template == template;
  for (uint32_t index = 0; index < template->variable_count; index++)
    *known &= memo->registers[index] == x[template->variables[index].reg];
  return memo;
}

static inline void memo_keep(Memo *memo, const Template *template, const int64_t *x,
                             const Entry *entry) {
  memo->template = template;
  for (uint32_t index = 0; index < template->variable_count; index++)
    memo->registers[index] = x[template->variables[index].reg];
  memo->cost = entry->cost;
  memo->op = entry->op;
}
