// Loops dispatch the same on-chip instruction with the same operands again and again, on every
// core. Remembering that it passed its checks, what it costs and what it touches never changes a
// result, so checkpoints leave the memos out.
//
// They are kept in a ring, in the order in which they were made. A loop then reads them in that
// order too, which suits the host's cache.
#pragma once

#include "../machine.h"

enum { MEMO_RING = 2048, MEMO_BUCKET_BITS = 14, MEMO_VARIABLES = 8, MEMO_ACCESSES = 4 };

typedef struct {
  const Template *template;
  uint64_t serial; // counts all memos from 1
  int64_t registers[MEMO_VARIABLES];
  Cost cost;
  Op op;
  uint32_t access_count; // over MEMO_ACCESSES if the footprint is not kept
  Access accesses[MEMO_ACCESSES];
} Memo;

struct Memos {
  uint64_t count;
  uint32_t expected;                       // the place after that of the last memo found
  uint16_t buckets[1 << MEMO_BUCKET_BITS]; // places in the ring
  Memo *ring; // MEMO_RING long, on sparse pages: most kernels use little of it
};

// NULL if memory runs out.
static inline Memos *memos_create(Pool *pool) {
  Memos *memos = pool_take(pool, sizeof *memos);
  if (memos) memos->ring = pool_take_sparse(pool, MEMO_RING * sizeof(Memo));
  return memos && memos->ring ? memos : NULL;
}

// The bucket of the instruction, with the registers as they are. NULL if it cannot be remembered:
// what an access to GM costs depends on when it is made.
static inline uint16_t *memo_bucket(Memos *memos, const Insn *insn, const int64_t *x) {
  const Template *template = insn->template;
  if (template->variable_count > MEMO_VARIABLES || template->may_use_gm) return NULL;
  uint64_t hash = insn->pc;
  for (uint32_t index = 0; index < template->variable_count; index++)
    hash = hash * 1000003 + x[template->variables[index].reg];
  return &memos->buckets[hash * 0x9E3779B97F4A7C15u >> (64 - MEMO_BUCKET_BITS)];
}

static inline bool memo_matches(const Memo *memo, const Template *template, const int64_t *x) {
  if (memo->template != template) return false;
  bool same = true;
  for (uint32_t index = 0; index < template->variable_count; index++)
    same &= memo->registers[index] == x[template->variables[index].reg];
  return same;
}

// A loop's next instruction was most likely remembered right after its last one, so that memo is
// fetched early and tried first.
static inline const Memo *memo_find(Memos *memos, const uint16_t *bucket, const Template *template,
                                    const int64_t *x) {
  uint32_t place = memos->expected;
  if (!memo_matches(&memos->ring[place], template, x)) {
    place = *bucket;
    if (!memo_matches(&memos->ring[place], template, x)) return NULL;
  }
  memos->expected = (place + 1) % MEMO_RING;
  for (size_t at = 0; at < sizeof(Memo); at += 64)
    __builtin_prefetch((const char *)&memos->ring[memos->expected] + at);
  return &memos->ring[place];
}

// Returns the memo's serial.
static inline uint64_t memo_keep(Memos *memos, uint16_t *bucket, const Template *template,
                                 const int64_t *x, const Entry *entry, const Footprint *footprint) {
  *bucket = ++memos->count % MEMO_RING;
  Memo *memo = &memos->ring[*bucket];
  memo->template = template;
  for (uint32_t index = 0; index < template->variable_count; index++)
    memo->registers[index] = x[template->variables[index].reg];
  memo->cost = entry->cost;
  memo->op = entry->op;
  // An indirect instruction's footprint grows when it retires.
  memo->access_count = entry->op.indirect ? UINT32_MAX : footprint->count;
  for (uint32_t index = 0; memo->access_count <= MEMO_ACCESSES && index < footprint->count; index++)
    memo->accesses[index] = footprint->items[index];
  return memo->serial = memos->count;
}

// Points `footprint` at the entry's accesses, unless the ring has lost them since its dispatch.
static inline bool memo_footprint(Memos *memos, const Entry *entry, Footprint *footprint) {
  Memo *memo = &memos->ring[entry->memo % MEMO_RING];
  if (!entry->memo || memo->serial != entry->memo || memo->access_count > MEMO_ACCESSES)
    return false;
  *footprint = (Footprint){memo->accesses, memo->access_count, MEMO_ACCESSES, false};
  return true;
}
