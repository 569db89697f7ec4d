// The rule on overlapping operands. Within a repeat, a source and the destination must coincide
// or lie apart, and no repeat may read what an earlier one wrote. Only enabled lanes count.
#include "plan.h"

static bool parts_meet(const Vector *dst, Part written, const Vector *source, Part read,
                       Span *shared) {
  if (!written.repeats) return false;
  Regions writes, reads;
  regions_of(dst, &written, &writes);
  regions_of(source, &read, &reads);
  for (unsigned w = 0; w < writes.count; w++)
    for (unsigned r = 0; r < reads.count; r++)
      if (spans_meet(region_bounds(&writes.items[w]), region_bounds(&reads.items[r])) &&
          regions_meet(&writes.items[w], &reads.items[r], shared))
        return true;
  return false;
}

static bool meets_anywhere(const Plan *plan, const Vector *source, Span *shared) {
  for (unsigned w = 0; w < plan->part_count; w++)
    for (unsigned r = 0; r < plan->part_count; r++)
      if (parts_meet(&plan->dst, plan->parts[w], source, plan->parts[r], shared)) return true;
  return false;
}

// Whether one repeat uses the source in place, in the way that the instruction allows.
static bool is_in_place(const Plan *plan, const Vector *source, Part repeat) {
  const Vector *dst = &plan->dst;
  uint64_t to = repeat_address(dst, repeat.first);
  uint64_t from = repeat_address(source, repeat.first);
  if (plan->sharing == SHARE_START) return to - dst->skipped == from;
  if (dst->cell_bytes != source->cell_bytes) return false;
  if (dst->datablock_stride == source->datablock_stride) return to == from;
  // With different datablock strides, a single datablock can still coincide.
  unsigned last = (lanes_spanned(repeat.mask) - 1) * dst->cell_bytes;
  unsigned lanes_before = last / DATABLOCK_BYTES * DATABLOCK_BYTES / dst->cell_bytes;
  return !(repeat.mask & first_lanes(lanes_before)) &&
         to + byte_offset(dst, last) == from + byte_offset(source, last);
}

// With equal repeat strides, the last repeat of a part shows all that the others would.
static int64_t first_to_check(const Plan *plan, const Vector *source, const Part *part) {
  return part->first + (plan->dst.repeat_stride == source->repeat_stride ? part->repeats - 1 : 0);
}

static bool meets_within_repeat(const Plan *plan, const Vector *source, Span *shared) {
  const Vector *dst = &plan->dst;
  if (plan->sharing == SHARE_REPEAT || same_layout(dst, source) || each_repeat_apart(plan, source))
    return false;
  uint64_t dst_extent = repeat_extent(dst), source_extent = repeat_extent(source);
  for (const Part *part = plan->parts; part < plan->parts + plan->part_count; part++)
    for (int64_t r = first_to_check(plan, source, part); r < part->first + part->repeats; r++) {
      uint64_t to = repeat_address(dst, r), from = repeat_address(source, r);
      Part repeat = {part->mask, r, 1};
      if (spans_meet((Span){to, to + dst_extent}, (Span){from, from + source_extent}) &&
          !is_in_place(plan, source, repeat) && parts_meet(dst, repeat, source, repeat, shared))
        return true;
    }
  return false;
}

// With a repeat stride of 0, the first one's writes stand for them all.
static Part repeats_before(const Plan *plan, int64_t repeat) {
  return (Part){plan->parts[0].mask, 0, plan->dst.repeat_stride ? repeat : repeat != 0};
}

static bool reads_earlier_repeat(const Plan *plan, const Vector *source, Span *shared) {
  if (writes_trail(plan, source)) return false;
  for (const Part *part = plan->parts; part < plan->parts + plan->part_count; part++)
    for (int64_t r = first_to_check(plan, source, part); r < part->first + part->repeats; r++) {
      Part repeat = {part->mask, r, 1};
      if (parts_meet(&plan->dst, repeats_before(plan, r), source, repeat, shared)) return true;
    }
  return false;
}

// The one way to carry a result from repeat to repeat: through src1, with a repeat stride of 0.
static bool accumulates(const Op *op, const Vector *source) {
  return op_has(op, TRAIT_CARRIES) && source->operand == OPERAND(vector, src1) &&
         op->src_type != TYPE_S16 && (op->vector.src1_rs == 0 || op->vector.dst_rs == 0);
}

static bool breaks_rule(const Op *op, const Plan *plan, const Vector *source, Overlap *overlap) {
  overlap->source_operand = source->operand;
  bool is_scales = op_row(op)->shape == SHAPE_DEQUANTISE && source == &plan->sources[2];
  if (is_scales || (plan->sharing == SHARE_NOTHING && source->operand != plan->dst.operand)) {
    overlap->reason = NPU_PLAIN;
    return meets_anywhere(plan, source, &overlap->shared);
  }
  overlap->reason = NPU_WITHIN_REPEAT;
  if (meets_within_repeat(plan, source, &overlap->shared)) return true;
  overlap->reason = NPU_ACROSS_REPEATS;
  return !accumulates(op, source) && reads_earlier_repeat(plan, source, &overlap->shared);
}

static bool writes_cell(const Vector *dst, Part part, Span cell, Span *shared) {
  if (!part.repeats) return false;
  Regions writes;
  regions_of(dst, &part, &writes);
  for (unsigned i = 0; i < writes.count; i++)
    if (region_meets_span(&writes.items[i], cell, shared)) return true;
  return false;
}

// A gather's source follows the rule lane by lane, wherever the offsets lead.
static bool gathers_from_dst(const Op *op, const Plan *plan, const Operands *data,
                             Overlap *overlap) {
  const Vector *dst = &plan->dst;
  const uint32_t *offsets = (const uint32_t *)data->at[OPERAND(vector, extra)];
  overlap->source_operand = OPERAND(vector, src0);
  for (const Part *part = plan->parts; part < plan->parts + plan->part_count; part++)
    for (int64_t r = part->first; r < part->first + part->repeats; r++)
      for (unsigned lane = 0; lane < plan->lanes; lane++) {
        if (!(part->mask >> lane & 1)) continue;
        uint64_t from = op->vector.src0 + offsets[r * plan->lanes + lane];
        uint64_t to = repeat_address(dst, r) + byte_offset(dst, lane * dst->cell_bytes);
        Span cell = {from, from + dst->cell_bytes};
        overlap->reason = NPU_WITHIN_REPEAT;
        if (from != to && writes_cell(dst, (Part){part->mask, r, 1}, cell, &overlap->shared))
          return true;
        overlap->reason = NPU_ACROSS_REPEATS;
        if (writes_cell(dst, repeats_before(plan, r), cell, &overlap->shared)) return true;
      }
  return false;
}

bool vector_overlaps(const Op *op, const Operands *data, Overlap *overlap) {
  Plan plan;
  plan_of(op, &plan);
  if (!plan.part_count) return false;
  for (const Vector *source = plan.sources; source < plan.sources + SOURCES; source++)
    if (source->address && !lies_apart(&plan, source) && breaks_rule(op, &plan, source, overlap))
      return true;
  return data && gathers_from_dst(op, &plan, data, overlap);
}
