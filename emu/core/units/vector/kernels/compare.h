// Compare and select. Lane i has bit i % 8 of byte i / 8, which is how the host orders a word.
#pragma once

#include "pack.h"

// Bits go 16 at a time: every pack divides that, and it divides every job's lanes.
enum { PACKS_PER_HALFWORD = 16 / PACK };

// With a NaN none of less, equal and greater holds, so even `ne` is false.
PACKED void compare_as(const Job *job, int type) {
  int cond = job->op->vector.cond;
  Ints if_less = ints(-(cond == COND_LT || cond == COND_LE || cond == COND_NE));
  Ints if_equal = ints(-(cond == COND_LE || cond == COND_GE || cond == COND_EQ));
  Ints if_greater = ints(-(cond == COND_GT || cond == COND_GE || cond == COND_NE));
  uint16_t *bits = (uint16_t *)job->dst.at;
  size_t packs = job->lanes / PACK;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Stream src0 = repeat_of(job->sources[0], r), src1 = repeat_of(job->sources[1], r);
    for (size_t first = 0; first < packs; first += PACKS_PER_HALFWORD) {
      unsigned halfword = 0;
      for (size_t n = 0; n < PACKS_PER_HALFWORD; n++) {
        Ints i = load(src0, first + n, type), j = load(src1, first + n, type);
        Floats a = (Floats)i, b = (Floats)j;
        Ints holds = type == TYPE_S32
                         ? i == j
                         : ((a < b) & if_less) | ((a == b) & if_equal) | ((a > b) & if_greater);
        halfword |= to_lane_bits(holds) << n * PACK;
      }
      *bits++ = halfword;
    }
  }
}

KERNEL void compare_kernel(const Job *job) {
  switch (job->op->src_type) {
  case TYPE_F16: compare_as(job, TYPE_F16); break;
  case TYPE_F32: compare_as(job, TYPE_F32); break;
  default: compare_as(job, TYPE_S32);
  }
  // A masked compare has one repeat, and its third source is the old dst.
  if (!job->plan->sources[2].address) return;
  for (unsigned byte = 0; byte < (lanes_spanned(job->part.mask) + 7) / 8; byte++) {
    uint8_t enabled = job->part.mask >> 8 * byte;
    job->dst.at[byte] = (job->dst.at[byte] & enabled) | (job->sources[2].at[byte] & ~enabled);
  }
}

// Lanes are moved as integers, so a NaN keeps its bits.
PACKED void select_as(const Job *job, int type) {
  size_t packs = job->lanes / PACK;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Stream dst = repeat_of(job->dst, r);
    Stream src0 = repeat_of(job->sources[0], r), src1 = repeat_of(job->sources[1], r);
    const uint16_t *bits = (const uint16_t *)repeat_of(job->sources[2], r).at;
    for (size_t pack = 0; pack < packs; pack++) {
      Ints set =
          from_lane_bits(bits[pack / PACKS_PER_HALFWORD] >> pack % PACKS_PER_HALFWORD * PACK);
      store(dst, pack, type, choose_ints(set, load(src0, pack, type), load(src1, pack, type)));
    }
  }
}

KERNEL void select_kernel(const Job *job) {
  if (job->op->src_size == 2)
    select_as(job, TYPE_S16);
  else
    select_as(job, TYPE_S32);
}
