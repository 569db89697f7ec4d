// vsort32 and vmrgsort. Scores descend, with every NaN first and +0 equal to -0; equal scores keep
// their order.
#include "../numbers.h"
#include "tags.h"

enum { SORTED = 32, LISTS = 4 };

// An f16 score has two spare bytes, which are zero in every record that the unit writes.
typedef struct {
  uint32_t score, index;
} Record;

static uint32_t score_at(const uint8_t *at, unsigned size) {
  return size == 2 ? *(const uint16_t *)at : *(const uint32_t *)at;
}

// An integer that is ordered as the score is, and above INT32_MIN.
static int32_t sort_key(uint32_t score, unsigned size) {
  uint32_t sign = size == 2 ? F16_SIGN : ~(uint32_t)F32_MAGNITUDE;
  int32_t magnitude = score & (sign - 1);
  if (magnitude > (size == 2 ? F16_INFINITY : F32_INFINITY)) return INT32_MAX;
  return score & sign ? -magnitude : magnitude;
}

// A record's tags when its place depends on an undefined score.
static Record spoilt_record(Tag tag, unsigned size) {
  Record record = {0, 0};
  memset(&record.score, tag, size);
  memset(&record.index, tag, sizeof record.index);
  return record;
}

// Moves the job's sources, data or tags, to the places that `scores` gives them. Counting what
// goes before each one takes no branches, and vectorises.
static void place_records(const Job *job, const uint8_t *scores) {
  unsigned size = job->op->src_size;
  int32_t keys[SORTED], places[SORTED] = {0};
  for (int i = 0; i < SORTED; i++)
    keys[i] = sort_key(score_at(scores + i * size, size), size);
  for (int rival = 0; rival < SORTED; rival++)
    for (int i = 0; i < SORTED; i++)
      places[i] += keys[rival] > keys[i] - (rival < i);
  for (int i = 0; i < SORTED; i++)
    ((Record *)job->dst.at)[places[i]] = (Record){score_at(job->sources[0].at + i * size, size),
                                                  ((const uint32_t *)job->sources[1].at)[i]};
}

static void sort_data(const Job *job) { place_records(job, job->sources[0].at); }

static void sort_tags(const Job *job) {
  const Tracing *tracing = job->context;
  const Vector *scores = &job->plan->sources[0];
  Tag tag = whole_tag(tracing->table, first_tag(job->sources[0].at, scores->bytes));
  if (tag)
    for (int i = 0; i < SORTED; i++)
      ((Record *)job->dst.at)[i] = spoilt_record(tag, scores->cell_bytes);
  else
    place_records(job, repeat_of(stream_of(scores, tracing->data), job->part.first).at);
}

static void execute_sort(const Op *op, const Operands *data) {
  walk_singly(op, data, sort_data, NULL);
}

static void propagate_sort(const Op *op, const Operands *tags, const Operands *data,
                           TagTable *table) {
  walk_singly(op, tags, sort_tags, &(Tracing){data, table});
}

const Handler sort32_handler = {PLANNED, .execute = execute_sort, .propagate = propagate_sort};

// ---- Merging

enum { MERGED = OPERAND(merge, dst), FIRST_LIST = OPERAND(merge, src0) };

static uint64_t list_bytes(const Op *op, unsigned list) {
  return op->operands[OPERAND(merge, len0) + list] * sizeof(Record);
}

static uint64_t merged_bytes(const Op *op) {
  return (op->merge.len0 + op->merge.len1 + op->merge.len2 + op->merge.len3) * sizeof(Record);
}

static Region list_region(const Op *op, unsigned list) {
  return region_run(op->operands[FIRST_LIST + list], list_bytes(op, list));
}

static void merge_footprint(const Op *op, Footprint *footprint) {
  for (unsigned list = 0; list < LISTS; list++)
    footprint_add(footprint, FIRST_LIST + list, ACCESS_READ, list_region(op, list));
  footprint_add(footprint, MERGED, ACCESS_WRITE, region_run(op->merge.dst, merged_bytes(op)));
}

static bool merge_overlaps(const Op *op, const Operands *data, Overlap *overlap) {
  (void)data;
  Span merged = {op->merge.dst, op->merge.dst + merged_bytes(op)};
  for (unsigned list = 0; list < LISTS; list++) {
    Region region = list_region(op, list);
    *overlap = (Overlap){NPU_PLAIN, FIRST_LIST + list, {0, 0}};
    if (region.length && region_meets_span(&region, merged, &overlap->shared)) return true;
  }
  return false;
}

static int32_t head_key(const Op *op, const Operands *data, unsigned list, uint64_t taken) {
  if (taken == list_bytes(op, list)) return INT32_MIN;
  return sort_key(score_at(data->at[FIRST_LIST + list] + taken, op->src_size), op->src_size);
}

// The first tag among the scores that are compared next. The last list left is only copied.
static Tag rivals_tag(const Op *op, const Operands *tags, const uint64_t taken[LISTS]) {
  Tag tag = 0;
  unsigned rivals = 0;
  for (unsigned list = 0; list < LISTS; list++) {
    if (taken[list] == list_bytes(op, list)) continue;
    rivals++;
    if (!tag) tag = first_tag(tags->at[FIRST_LIST + list] + taken[list], op->src_size);
  }
  return rivals > 1 ? tag : 0;
}

// Merges the records of `moved` in the order that `data` gives. With a table they are tags, and
// once an undefined score has been compared, the rest of the result is undefined.
ALWAYS_INLINE void merge(const Op *op, const Operands *moved, const Operands *data,
                         TagTable *table) {
  Record *merged = (Record *)moved->host->scratch;
  uint64_t taken[LISTS] = {0}, bytes = merged_bytes(op);
  int32_t keys[LISTS];
  Tag spoilt = 0;
  for (unsigned list = 0; list < LISTS; list++)
    keys[list] = head_key(op, data, list, 0);
  for (uint64_t i = 0; i < bytes / sizeof(Record); i++) {
    if (table && !spoilt) spoilt = whole_tag(table, rivals_tag(op, moved, taken));
    unsigned low = keys[1] > keys[0], high = 2 + (keys[3] > keys[2]);
    unsigned best = keys[high] > keys[low] ? high : low;
    const uint8_t *head = moved->at[FIRST_LIST + best] + taken[best];
    merged[i] = spoilt ? spoilt_record(spoilt, op->src_size)
                       : (Record){score_at(head, op->src_size), ((const Record *)head)->index};
    taken[best] += sizeof(Record);
    keys[best] = head_key(op, data, best, taken[best]);
  }
  if (bytes) memcpy(moved->at[MERGED], merged, bytes);
}

static void execute_merge(const Op *op, const Operands *data) { merge(op, data, data, NULL); }

static void propagate_merge(const Op *op, const Operands *tags, const Operands *data,
                            TagTable *table) {
  merge(op, tags, data, table);
}

const Handler merge_sort_handler = {.footprint = merge_footprint,
                                    .execute = execute_merge,
                                    .propagate = propagate_merge,
                                    .overlaps = merge_overlaps};
