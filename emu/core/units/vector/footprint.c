// The bytes that a plan reads and writes.
#include "plan.h"

void regions_of(const Vector *vector, const Part *part, Regions *regions) {
  Mask cells = enabled_cells(vector, part->mask);
  uint64_t repeat_stride = vector->repeat_stride;
  uint64_t base = repeat_address(vector, part->first);
  unsigned bytes = lanes_spanned(cells) * vector->cell_bytes;
  unsigned width = datablock_width(vector);
  unsigned datablocks = (bytes << vector->halved) / DATABLOCK_BYTES, rest = bytes & (width - 1);
  Region *next = regions->items;
  if (has_holes(cells)) {
    *next = region_grid(base, width, datablocks + (rest != 0), vector->datablock_stride,
                        part->repeats, repeat_stride);
    next->lanes[0] = cells, next->lanes[1] = cells >> 64;
    next++->lane_bytes = vector->cell_bytes;
  } else if (has_no_gaps(vector)) {
    *next++ = region_strided(base, bytes, part->repeats, repeat_stride);
  } else {
    if (datablocks)
      *next++ = region_grid(base, width, datablocks, vector->datablock_stride, part->repeats,
                            repeat_stride);
    if (rest)
      *next++ = region_strided(base + byte_offset(vector, bytes - rest), rest, part->repeats,
                               repeat_stride);
  }
  regions->count = next - regions->items;
}

// The lanes in all, if only the last repeat has disabled ones, at its end; otherwise 0.
static uint64_t unbroken_lanes(const Plan *plan) {
  const Part *last = &plan->parts[plan->part_count - 1];
  if (has_holes(last->mask)) return 0;
  unsigned lanes = lanes_spanned(last->mask);
  return lanes == plan->lanes || last->repeats == 1 ? (plan->repeats - 1) * plan->lanes + lanes : 0;
}

static void add_parts(const Plan *plan, const Vector *vector, unsigned mode, Footprint *footprint) {
  for (unsigned part = 0; part < plan->part_count; part++) {
    Regions regions;
    regions_of(vector, &plan->parts[part], &regions);
    for (unsigned i = 0; i < regions.count; i++)
      footprint_add(footprint, vector->operand, mode, regions.items[i]);
  }
}

ALWAYS_INLINE void add_vector(const Plan *plan, const Vector *vector, unsigned mode,
                              uint64_t unbroken, Footprint *footprint) {
  if (!vector->address) return;
  if (unbroken && has_no_gaps(vector) && vector->repeat_stride == vector->bytes) {
    uint64_t cells = ((unbroken - 1) >> vector->group_log2) + 1;
    footprint_add(footprint, vector->operand, mode,
                  region_run(vector->address, cells * vector->cell_bytes));
  } else {
    add_parts(plan, vector, mode, footprint);
  }
}

void vector_footprint(const Op *op, Footprint *footprint) {
  Plan plan;
  plan_of(op, &plan);
  if (!plan.part_count) return;
  uint64_t unbroken = unbroken_lanes(&plan);
  const Vector *third = &plan.sources[2];
  bool reads_dst = third->address && third->operand == plan.dst.operand;
  bool gathers = op_has(op, TRAIT_INDIRECT);
  add_vector(&plan, &plan.sources[0], ACCESS_READ, unbroken, footprint);
  add_vector(&plan, &plan.sources[1], ACCESS_READ, unbroken, footprint);
  if (!reads_dst)
    add_vector(&plan, third, ACCESS_READ | (gathers ? ACCESS_OFFSETS : 0), unbroken, footprint);
  add_vector(&plan, &plan.dst, ACCESS_WRITE | (reads_dst ? ACCESS_READ : 0), unbroken, footprint);
}
