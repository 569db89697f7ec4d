// A treap whose nodes know how far their subtree reaches, in bytes and in time, so that a search
// leaves a subtree as soon as it is elsewhere or is known to have finished.
#pragma once

#include "../memory/region.h"

typedef struct {
  Span bytes;
  Span columns;  // the addresses modulo a pitch, which the tree's owner chooses
  uint32_t tick; // the highest
} Reach;

// The first member of each item in a tree.
typedef struct Node {
  struct Node *parent, *children[2];
  Reach own, subtree;
  uint32_t priority;
} Node;

static inline bool span_holds(Span outer, Span inner) {
  return outer.low <= inner.low && inner.high <= outer.high;
}

static inline Span span_union(Span a, Span b) {
  return (Span){min_u64(a.low, b.low), max_u64(a.high, b.high)};
}

// Hangs `node`, whose `own` is set, at the empty `place` below `parent`, and rebalances.
// `serial` must differ from one call to the next.
void tree_insert(Node **root, Node *parent, Node **place, Node *node, uint64_t serial);

// Makes a node reach `bytes` and `tick` as well. It keeps its place in the tree: the order only
// makes searches quick, and their results depend on the reaches alone.
static inline void tree_extend(Node *node, Span bytes, uint32_t tick) {
  if (!span_holds(node->own.bytes, bytes)) {
    node->own.bytes = span_union(node->own.bytes, bytes);
    for (Node *above = node; above && !span_holds(above->subtree.bytes, bytes);
         above = above->parent)
      above->subtree.bytes = span_union(above->subtree.bytes, bytes);
  }
  if (node->own.tick < tick) node->own.tick = tick;
  for (; node && node->subtree.tick < tick; node = node->parent)
    node->subtree.tick = tick;
}
