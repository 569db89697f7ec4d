// vgather and vgatherb: each lane copies one cell, an element or a datablock, from src + its
// offset.
#include "gather_reads.h"
#include "tags.h"

enum { SRC = OPERAND(vector, src0), OFFSETS = OPERAND(vector, extra) };

typedef struct {
  const uint8_t *src; // data or tags
  uint32_t highest;   // offset
  const Operands *data;
  TagTable *table;
} Gathering;

// A destination that overlaps the offsets can change them after they were checked, so they are
// held to the highest one that was. That also keeps disabled lanes inside UB.
ALWAYS_INLINE void gather_cells(const Job *job, const uint32_t *offsets, size_t size) {
  const Gathering *gathering = job->context;
  const uint8_t *src = gathering->src;
  uint8_t *dst = job->dst.at;
  uint32_t highest = gathering->highest;
  for (size_t lane = 0, lanes = lanes_spanned(job->part.mask); lane < lanes; lane++)
    memcpy(dst + lane * size, src + min_u64(offsets[lane], highest), size);
}

static void gather_from(const Job *job, const uint32_t *offsets) {
  switch (job->plan->dst.cell_bytes) {
  case 2: gather_cells(job, offsets, 2); break;
  case 4: gather_cells(job, offsets, 4); break;
  default: gather_cells(job, offsets, DATABLOCK_BYTES);
  }
}

static void gather_data(const Job *job) { gather_from(job, (const uint32_t *)job->sources[2].at); }

static void gather_tags(const Job *job) {
  const Gathering *gathering = job->context;
  gather_from(job, (const uint32_t *)gathering->data->at[OFFSETS] + job->part.first * job->lanes);
  unsigned size = job->plan->dst.cell_bytes;
  for (unsigned lane = 0; lane < lanes_spanned(job->part.mask); lane++) {
    Tag tag = first_tag(job->sources[2].at + lane * sizeof(uint32_t), sizeof(uint32_t));
    if (tag) memset(job->dst.at + lane * size, whole_tag(gathering->table, tag), size);
  }
}

static uint32_t highest_offset(const Op *op, const Operands *data) {
  Plan plan;
  plan_of(op, &plan);
  return survey_offsets(&plan, data).highest;
}

static void execute(const Op *op, const Operands *data) {
  Gathering gathering = {data->at[SRC], highest_offset(op, data), data, NULL};
  walk_singly(op, data, gather_data, &gathering);
}

static void propagate(const Op *op, const Operands *tags, const Operands *data, TagTable *table) {
  Gathering gathering = {tags->at[SRC], highest_offset(op, data), data, table};
  walk_singly(op, tags, gather_tags, &gathering);
}

const Handler gather_handler = {PLANNED, .execute = execute, .propagate = propagate,
                                .indirect = add_gather_reads};
const Handler gather_datablocks_handler = {PLANNED, .execute = execute, .propagate = propagate,
                                           .indirect = add_gather_reads};
