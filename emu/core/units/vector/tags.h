// How undefined data passes through the vector unit's computations.
#pragma once

#include "walk.h"

static inline Tag first_tag(const Tag *tags, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tags[i]) return tags[i];
  return 0;
}

// The tag of a value computed from a byte with this tag: one undefined bit spoils all of it.
static inline Tag whole_tag(TagTable *table, Tag tag) {
  return tag ? tag_with_bits(table, tag, 0xFF) : 0;
}

// The context of the kernels below, which `walk_singly` runs over the tags.
typedef struct {
  const Operands *data;
  TagTable *table;
} Tracing;

Kernel trace_values;     // each result depends on its own enabled lanes of every source
Kernel trace_dequantise; // and on its own word of the scales
Kernel trace_logic;      // and, or: bit by bit
Kernel trace_compare;    // a bit for each lane
Kernel trace_select;     // the bit's tag, or else the chosen lane's
