#include "tags.h"

#include "../quantiser.h"

static uint8_t undefined_bits(const TagTable *table, Tag tag) {
  return tag ? tag_bits(table, tag) : 0;
}

// Gives each lane that has no tag yet the first one of its element.
ALWAYS_INLINE void add_element_tags(Tag *restrict lanes, const Tag *restrict elements, size_t count,
                                    size_t size) {
  for (size_t lane = 0; lane < count; lane++) {
    Tag tag = lanes[lane];
    for (size_t i = 0; i < size; i++)
      tag |= elements[lane * size + i] & -(tag == 0);
    lanes[lane] = tag;
  }
}

// The first tag that each lane reads; none for a disabled lane.
static void find_lane_tags(const Job *job, Tag lanes[MAX_LANES]) {
  unsigned count = lanes_spanned(job->part.mask);
  memset(lanes, 0, MAX_LANES);
  for (unsigned i = 0; i < SOURCES; i++) {
    const Vector *source = &job->plan->sources[i];
    // The old bits of a masked compare and the scales of vdeq are their own tracers' to follow.
    if (!source->address || source->group_log2 > 1) continue;
    if (source->group_log2) {
      for (unsigned lane = 0; lane < count; lane++)
        lanes[lane] = job->sources[i].at[lane / 2];
      continue;
    }
    switch (source->cell_bytes) {
    case 2: add_element_tags(lanes, job->sources[i].at, count, 2); break;
    case 4: add_element_tags(lanes, job->sources[i].at, count, 4); break;
    default: add_element_tags(lanes, job->sources[i].at, count, source->cell_bytes);
    }
  }
  if (has_holes(job->part.mask))
    for (unsigned lane = 0; lane < count; lane++)
      lanes[lane] &= -(Tag)(job->part.mask >> lane & 1);
}

// The end of the run of equal tags that starts at `start`.
static unsigned run_end(const Tag *tags, unsigned start, unsigned count) {
  uint64_t eight = tags[start] * 0x0101010101010101u;
  unsigned end = start;
  while (end + 8 <= count && !memcmp(tags + end, &eight, 8))
    end += 8;
  while (end < count && tags[end] == tags[start])
    end++;
  return end;
}

void trace_values(const Job *job) {
  const Tracing *tracing = job->context;
  const Vector *dst = &job->plan->dst;
  Tag tags[MAX_LANES];
  find_lane_tags(job, tags);
  unsigned cells = job->lanes >> dst->group_log2, group = 1 << dst->group_log2;
  if (group > 1)
    for (unsigned cell = 0; cell < cells; cell++)
      tags[cell] = first_tag(tags + cell * group, group);
  for (unsigned start = 0, end; start < cells; start = end) {
    end = run_end(tags, start, cells);
    memset(job->dst.at + start * dst->cell_bytes, whole_tag(tracing->table, tags[start]),
           (end - start) * dst->cell_bytes);
  }
}

void trace_dequantise(const Job *job) {
  const Tracing *tracing = job->context;
  trace_values(job);
  if (!job->plan->sources[2].address) return;
  for (unsigned lane = 0; lane < job->lanes; lane++) {
    const Tag *word = job->sources[2].at + lane % QUANTISER_COLUMNS * sizeof(uint64_t);
    if (!job->dst.at[lane])
      job->dst.at[lane] = whole_tag(tracing->table, first_tag(word, sizeof(uint64_t)));
  }
}

void trace_compare(const Job *job) {
  const Tracing *tracing = job->context;
  Tag lanes[MAX_LANES];
  find_lane_tags(job, lanes);
  for (unsigned byte = 0; byte < job->lanes / 8; byte++) {
    const Tag *eight = lanes + 8 * byte;
    uint8_t bits = 0;
    for (unsigned i = 0; i < 8; i++)
      bits |= (eight[i] != 0) << i;
    Tag tag = first_tag(eight, 8);
    uint8_t disabled = ~(job->part.mask >> 8 * byte);
    if (job->plan->sources[2].address && disabled != 0xFF) {
      Tag old = job->sources[2].at[byte];
      bits |= undefined_bits(tracing->table, old) & disabled;
      tag = tag ? tag : old;
    }
    job->dst.at[byte] = bits ? tag_with_bits(tracing->table, tag, bits) : 0;
  }
}

static Stream source_data(const Job *job, unsigned source) {
  const Tracing *tracing = job->context;
  return repeat_of(stream_of(&job->plan->sources[source], tracing->data), job->part.first);
}

// A defined 0 settles an and, and a defined 1 an or: that is how stray compare bits are cleared.
void trace_logic(const Job *job) {
  const Tracing *tracing = job->context;
  Stream a = source_data(job, 0), b = source_data(job, 1);
  uint8_t flip = op_row(job->op)->operation == OPERATION_OR ? 0xFF : 0;
  for (unsigned byte = 0; byte < lanes_spanned(job->part.mask) * job->op->src_size; byte++) {
    Tag a_tag = job->sources[0].at[byte], b_tag = job->sources[1].at[byte];
    uint8_t a_unknown = undefined_bits(tracing->table, a_tag);
    uint8_t b_unknown = undefined_bits(tracing->table, b_tag);
    uint8_t bits = (a_unknown | b_unknown) & (a_unknown | (*byte_at(a, byte) ^ flip)) &
                   (b_unknown | (*byte_at(b, byte) ^ flip));
    job->dst.at[byte] =
        bits ? tag_with_bits(tracing->table, bits & a_unknown ? a_tag : b_tag, bits) : 0;
  }
}

void trace_select(const Job *job) {
  const Tracing *tracing = job->context;
  const uint8_t *bits = source_data(job, 2).at;
  unsigned size = job->op->src_size;
  bool has_scalar = !job->plan->sources[1].address;
  for (unsigned lane = 0; lane < lanes_spanned(job->part.mask); lane++) {
    Tag bit_tag = job->sources[2].at[lane / 8], *result = job->dst.at + lane * size;
    bool is_set = bits[lane / 8] >> lane % 8 & 1;
    if (undefined_bits(tracing->table, bit_tag) >> lane % 8 & 1)
      memset(result, whole_tag(tracing->table, bit_tag), size);
    else if (!is_set && has_scalar)
      memset(result, 0, size);
    else
      memcpy(result, job->sources[!is_set].at + lane * size, size);
  }
}
