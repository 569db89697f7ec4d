// Which lines of GM are in L2, and so what an access asks of L2 and of HBM.
//
// L2 is fully associative and evicts in the order of filling. Each line of each allocation keeps
// the number of its fill, its *stamp*, and is resident until as many lines as L2 holds have
// followed.
#pragma once

#include "timing.h"

typedef struct {
  uint64_t requests, bytes;       // one request for each line of each burst, in whole pieces
  uint64_t misses, missed_bytes;  // the requests that HBM has to answer
  uint64_t writes, written_bytes; // what HBM has to take: dirty lines that were evicted
} Requests;

// Where a tensor lies.
typedef struct {
  Paged stamps;    // for each line of its allocation, the number of its fill or zero
  uint64_t offset; // of the tensor in the allocation
} Backing;

typedef struct {
  Backing *tensors;
  Paged dirty;  // a byte for each line of L2, by fill number
  Paged recent; // regions that are known to be resident
  uint64_t capacity, fills;
  uint32_t next_place; // (fills + 1) % capacity
  uint32_t line_shift, min_piece, recent_bits;
} L2;

// False if memory runs out.
bool l2_init(L2 *l2, Arena *arena, const NpuChip *chip, const NpuLaunch *launch);

// Each adds to `requests`. A bypassing read leaves L2 as it is.
void l2_read(L2 *l2, History *history, const Region *region, Requests *requests);
void l2_write(L2 *l2, History *history, const Region *region, Requests *requests);
void l2_bypass(const L2 *l2, const Region *region, Requests *requests);

// Spreads addresses evenly over a table of 2^bits entries.
static inline uint64_t hash_address(uint64_t address, unsigned bits) {
  return (address ^ address >> 29) * 0x9E3779B97F4A7C15u >> (64 - bits);
}
