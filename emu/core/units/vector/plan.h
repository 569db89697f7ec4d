// Where a vector instruction's operands lie, and which lanes it works on. The footprint, the
// overlap rule and the walk over the data are all worked out from this one description.
#pragma once

#include "../handler.h"

enum { MAX_LANES = 128, SOURCES = 3 };

// A bit for each lane of a repeat.
typedef unsigned __int128 Mask;

static inline Mask first_lanes(unsigned count) {
  return count == MAX_LANES ? ~(Mask)0 : ((Mask)1 << count) - 1;
}

static inline bool has_holes(Mask mask) { return mask & (mask + 1); }

// One past the last enabled lane, of a mask that is not empty.
static inline unsigned lanes_spanned(Mask mask) {
  return mask >> 64 ? 128 - __builtin_clzll(mask >> 64) : 64 - __builtin_clzll(mask);
}

// One operand. A repeat of it is a row of *cells*, cut into datablocks. Mostly a cell is one lane's
// element, but it may serve a group of lanes: a byte of compare bits or of two s4, or a
// reduction's result.
typedef struct {
  uint64_t address;                         // 0 if there is no such operand
  uint32_t datablock_stride, repeat_stride; // in bytes
  uint16_t bytes;                           // of one repeat
  uint8_t cell_bytes;
  uint8_t group_log2; // of the lanes that share a cell
  uint8_t operand;
  // A dst that is `halved` uses 16 bytes of each datablock, `skipped` bytes from its start.
  // `address` includes those.
  bool halved;
  uint8_t skipped;
} Vector;

// The bytes that it uses of each datablock.
static inline unsigned datablock_width(const Vector *vector) {
  return DATABLOCK_BYTES >> vector->halved;
}

// Repeats that have the same mask.
typedef struct {
  Mask mask;
  int64_t first, repeats;
} Part;

// How the destination may overlap a source.
typedef enum {
  SHARE_LANES,   // in a repeat, each lane may write where it reads
  SHARE_START,   // in a repeat, both may start at one address
  SHARE_REPEAT,  // in a repeat, freely
  SHARE_NOTHING, // not even across repeats
} Sharing;

typedef struct {
  Part parts[2]; // the second is the tail that `count` leaves
  Vector dst;
  Vector sources[SOURCES]; // src0, src1, and one of: the old dst, select bits, offsets, scales
  int64_t repeats;         // in all
  unsigned lanes;          // of a repeat
  unsigned part_count;     // 0 if the instruction does nothing
  Sharing sharing;
  bool lanewise; // each lane's result depends on that lane alone, and is an element
} Plan;

void plan_of(const Op *op, Plan *plan);

// The cells that serve at least one enabled lane.
Mask grouped_cells(unsigned group_log2, Mask lanes);

static inline Mask enabled_cells(const Vector *vector, Mask lanes) {
  return vector->group_log2 ? grouped_cells(vector->group_log2, lanes) : lanes;
}

static inline uint64_t repeat_address(const Vector *vector, int64_t repeat) {
  return vector->address + repeat * vector->repeat_stride;
}

// From the start of a repeat to one of its bytes.
static inline uint64_t byte_offset(const Vector *vector, unsigned byte) {
  unsigned datablock = (byte << vector->halved) / DATABLOCK_BYTES;
  return (uint64_t)datablock * vector->datablock_stride + (byte & (datablock_width(vector) - 1));
}

// From the start of a repeat to its end, as if every lane were enabled.
static inline uint64_t repeat_extent(const Vector *vector) {
  return byte_offset(vector, vector->bytes - 1) + 1;
}

// Whether the cells of one repeat lie back to back.
static inline bool has_no_gaps(const Vector *vector) {
  return vector->datablock_stride == DATABLOCK_BYTES && !vector->halved;
}

static inline bool same_layout(const Vector *a, const Vector *b) {
  return a->address == b->address && a->datablock_stride == b->datablock_stride &&
         a->repeat_stride == b->repeat_stride && a->cell_bytes == b->cell_bytes &&
         a->group_log2 == b->group_log2;
}

// The next three are quick tests that ignore the mask, so they may say false when true is right.

static inline bool lies_apart(const Plan *plan, const Vector *source) {
  const Vector *dst = &plan->dst;
  int64_t last = plan->repeats - 1;
  return repeat_address(dst, last) + repeat_extent(dst) <= source->address ||
         repeat_address(source, last) + repeat_extent(source) <= dst->address;
}

static inline bool each_repeat_apart(const Plan *plan, const Vector *source) {
  const Vector *dst = &plan->dst;
  return dst->repeat_stride == source->repeat_stride &&
         (dst->address + repeat_extent(dst) <= source->address ||
          source->address + repeat_extent(source) <= dst->address);
}

// No repeat reads what an earlier one wrote, because the writes stay behind the reads.
static inline bool writes_trail(const Plan *plan, const Vector *source) {
  const Vector *dst = &plan->dst;
  return plan->repeats == 1 ||
         (dst->repeat_stride <= source->repeat_stride &&
          dst->address + repeat_extent(dst) <= source->address + source->repeat_stride);
}

// The bytes that some repeats touch. The regions are not empty.
typedef struct {
  Region items[2];
  unsigned count;
} Regions;

void regions_of(const Vector *vector, const Part *part, Regions *regions);

// The `footprint` and `overlaps` of every handler that has a plan.
void vector_footprint(const Op *op, Footprint *footprint);
bool vector_overlaps(const Op *op, const Operands *data, Overlap *overlap);
#define PLANNED .footprint = vector_footprint, .overlaps = vector_overlaps
