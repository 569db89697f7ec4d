#include "gather_reads.h"

enum { SRC = OPERAND(vector, src0), MOST_STRIDED_REGIONS = 8 };

// Walks the offsets of the enabled lanes, a stretch of neighbours at a time.
typedef struct {
  const Plan *plan;
  const uint32_t *all;
  unsigned part, lane;
  int64_t repeat;
  const uint32_t *start, *end; // the current stretch
} Stretches;

static Stretches stretches_of(const Plan *plan, const Operands *data) {
  return (Stretches){plan, (const uint32_t *)data->at[OPERAND(vector, extra)], 0, 0, 0, NULL, NULL};
}

static bool next_stretch(Stretches *it) {
  if (it->part == it->plan->part_count) return false;
  const Part *part = &it->plan->parts[it->part];
  unsigned lanes = it->plan->lanes, spanned = lanes_spanned(part->mask);
  const uint32_t *repeat = it->all + it->repeat * lanes;
  while (!(part->mask >> it->lane & 1))
    it->lane++;
  it->start = repeat + it->lane;
  if (!has_holes(part->mask)) it->lane = spanned;
  while (it->lane < spanned && part->mask >> it->lane & 1)
    it->lane++;
  it->end = repeat + it->lane;
  if (it->lane == spanned) {
    it->lane = 0;
    it->part += ++it->repeat == part->first + part->repeats;
  }
  return true;
}

Survey survey_offsets(const Plan *plan, const Operands *data) {
  uint32_t lowest = UINT32_MAX, highest = 0, any_bits = 0;
  for (Stretches it = stretches_of(plan, data); next_stretch(&it);)
    for (const uint32_t *offset = it.start; offset < it.end; offset++) {
      lowest = *offset < lowest ? *offset : lowest;
      highest = *offset > highest ? *offset : highest;
      any_bits |= *offset;
    }
  return (Survey){lowest, highest, any_bits};
}

static uint32_t first_misaligned(const Plan *plan, const Operands *data) {
  for (Stretches it = stretches_of(plan, data); next_stretch(&it);)
    for (const uint32_t *offset = it.start; offset < it.end; offset++)
      if (*offset % plan->dst.cell_bytes) return *offset;
  return 0;
}

// A byte for each cell from the lowest one read to the highest: 1 if it is read.
typedef struct {
  const uint8_t *is_read;
  uint64_t count, address, cell_bytes;
} Cells;

static uint64_t find_cell(const Cells *cells, uint64_t from, bool is_read) {
  const uint8_t *found = memchr(cells->is_read + from, is_read, cells->count - from);
  return found ? (uint64_t)(found - cells->is_read) : cells->count;
}

// Rows, columns and tiles take a few strided regions. Adds nothing if the cells take more.
static bool add_strided(const Cells *cells, Footprint *footprint) {
  Region regions[MOST_STRIDED_REGIONS], *last = NULL;
  unsigned count = 0;
  for (uint64_t start = 0, end; start < cells->count; start = find_cell(cells, end, true)) {
    end = find_cell(cells, start, false);
    uint64_t address = cells->address + start * cells->cell_bytes;
    uint64_t length = (end - start) * cells->cell_bytes;
    if (last && last->inner == 1) last->inner_stride = address - last->base;
    if (last && length == last->length && address == last->base + last->inner * last->inner_stride)
      last->inner++;
    else if (count < MOST_STRIDED_REGIONS)
      *(last = &regions[count++]) = region_run(address, length);
    else
      return false;
  }
  for (unsigned i = 0; i < count; i++)
    footprint_add(footprint, SRC, ACCESS_READ, regions[i]);
  return true;
}

// Scattered cells take one masked region for every 128.
static void add_masked(const Cells *cells, Footprint *footprint) {
  for (uint64_t start = 0, end; start < cells->count; start = find_cell(cells, end, true)) {
    end = min_u64(start + MAX_LANES, cells->count);
    Region region =
        region_run(cells->address + start * cells->cell_bytes, (end - start) * cells->cell_bytes);
    region.lane_bytes = cells->cell_bytes;
    for (uint64_t lane = 0; lane < end - start; lane++)
      region.lanes[lane / 64] |= (uint64_t)cells->is_read[start + lane] << lane % 64;
    footprint_add(footprint, SRC, ACCESS_READ, region);
  }
}

bool add_gather_reads(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad) {
  Plan plan;
  plan_of(op, &plan);
  if (!plan.part_count) return true;
  Survey survey = survey_offsets(&plan, data);
  unsigned size = plan.dst.cell_bytes, size_log2 = __builtin_ctz(size);
  if (survey.any_bits % size) {
    *bad = (BadOffset){NPU_MISALIGNED, SRC, op->vector.src0 + first_misaligned(&plan, data)};
    return false;
  }
  uint8_t *is_read = data->host->scratch;
  Cells cells = {is_read, ((survey.highest - survey.lowest) >> size_log2) + 1,
                 op->vector.src0 + survey.lowest, size};
  // Offsets megabytes apart are all but sure to fault, so they are not worth merging.
  bool merges = cells.count <= SCRATCH_BYTES;
  if (merges) memset(is_read, 0, cells.count);
  for (Stretches it = stretches_of(&plan, data); next_stretch(&it);)
    for (const uint32_t *offset = it.start, *end = it.end; offset < end; offset++)
      if (merges)
        is_read[(*offset - survey.lowest) >> size_log2] = 1;
      else
        footprint_add(footprint, SRC, ACCESS_READ, region_run(op->vector.src0 + *offset, size));
  if (merges && !add_strided(&cells, footprint)) add_masked(&cells, footprint);
  return true;
}
