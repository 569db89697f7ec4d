// What the MTE handlers share.
#pragma once

#include "../handler.h"
#include "../vector/tags.h" // first_tag

// The first tag among a word's four, in each of its bytes.
static inline uint32_t word_tag(uint32_t tags) {
  tags = tags & 0xFFFF ? tags : tags >> 16;
  tags = tags & 0xFF ? tags : tags >> 8;
  return (tags & 0xFF) * 0x01010101u;
}

// Eight bytes of copies of an element.
static inline uint64_t repeated(uint64_t value, unsigned size) {
  if (size == 8) return value;
  if (size == 1) return (uint8_t)value * 0x0101010101010101u;
  return size == 2 ? (uint16_t)value * 0x0001000100010001u : (uint32_t)value * 0x0000000100000001u;
}

static inline void fill_repeated(uint8_t *dst, uint64_t pattern, int64_t bytes) {
  int64_t done = 0;
  for (; done + 8 <= bytes; done += 8)
    memcpy(dst + done, &pattern, 8);
  for (; done < bytes; done++, pattern >>= 8)
    dst[done] = pattern;
}

// Adds the write of `op`'s destination, which an atomic also reads.
void add_store(Footprint *footprint, const Op *op, unsigned operand, unsigned atomic,
               Region region);

typedef struct Atomic {
  unsigned operation; // ATOMIC_*
  bool saturates;
} Atomic;

// The tags of what the host kernel `combine` gives.
void combine_tags(const Op *op, Tag *dst, const Tag *src, int64_t bytes);
