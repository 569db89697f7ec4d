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

// The list in every repeat.
static Region list_region(const Op *op, unsigned list) {
  return region_strided(op->operands[FIRST_LIST + list], list_bytes(op, list), op->merge.repeat,
                        merged_bytes(op));
}

static uint64_t longest_merge(const Op *op) { return op->merge.repeat * merged_bytes(op); }

// A merge under way.
typedef struct {
  uint64_t start;        // of this repeat, in bytes from every address
  uint64_t taken[LISTS]; // bytes
  int32_t keys[LISTS];   // of each list's next record, or INT32_MIN once it has none
} Merge;

static int32_t head_key(const Op *op, const Operands *data, const Merge *merge, unsigned list) {
  if (merge->taken[list] == list_bytes(op, list)) return INT32_MIN;
  const uint8_t *head = data->at[FIRST_LIST + list] + merge->start + merge->taken[list];
  return sort_key(score_at(head, op->src_size), op->src_size);
}

static Merge start_merge(const Op *op, const Operands *data, int64_t repeat) {
  Merge merge = {.start = repeat * merged_bytes(op)};
  for (unsigned list = 0; list < LISTS; list++)
    merge.keys[list] = head_key(op, data, &merge, list);
  return merge;
}

ALWAYS_INLINE unsigned best_list(const Merge *merge) {
  unsigned low = merge->keys[1] > merge->keys[0], high = 2 + (merge->keys[3] > merge->keys[2]);
  return merge->keys[high] > merge->keys[low] ? high : low;
}

// Takes a list's next record, and returns whether the merge stops there.
ALWAYS_INLINE bool take(const Op *op, const Operands *data, Merge *merge, unsigned list) {
  merge->taken[list] += sizeof(Record);
  merge->keys[list] = head_key(op, data, merge, list);
  return op->merge.stop && merge->keys[list] == INT32_MIN;
}

static uint64_t bytes_written(const Op *op, const Operands *data) {
  if (!op->merge.stop || !longest_merge(op)) return longest_merge(op);
  Merge merge = start_merge(op, data, 0);
  uint64_t bytes = sizeof(Record);
  while (!take(op, data, &merge, best_list(&merge)))
    bytes += sizeof(Record);
  return bytes;
}

static bool add_merged(const Op *op, const Operands *data, Footprint *footprint, BadOffset *bad) {
  (void)bad;
  footprint_add(footprint, MERGED, ACCESS_WRITE,
                region_run(op->merge.dst, bytes_written(op, data)));
  return true;
}

static void merge_footprint(const Op *op, Footprint *footprint) {
  for (unsigned list = 0; list < LISTS; list++)
    footprint_add(footprint, FIRST_LIST + list, ACCESS_READ, list_region(op, list));
  if (!op->indirect) add_merged(op, NULL, footprint, NULL);
}

static bool merge_overlaps(const Op *op, const Operands *data, Overlap *overlap) {
  Span merged = {op->merge.dst, op->merge.dst + bytes_written(op, data)};
  for (unsigned list = 0; list < LISTS; list++) {
    Region region = list_region(op, list);
    *overlap = (Overlap){NPU_PLAIN, FIRST_LIST + list, {0, 0}};
    if (region.length && region_meets_span(&region, merged, &overlap->shared)) return true;
  }
  return false;
}

// The first tag among the scores that are compared next. The last list left is only copied.
static Tag rivals_tag(const Op *op, const Operands *tags, const Merge *merge) {
  Tag tag = 0;
  unsigned rivals = 0;
  for (unsigned list = 0; list < LISTS; list++) {
    if (merge->keys[list] == INT32_MIN) continue;
    rivals++;
    const Tag *head = tags->at[FIRST_LIST + list] + merge->start + merge->taken[list];
    if (!tag) tag = first_tag(head, op->src_size);
  }
  return rivals > 1 ? tag : 0;
}

// Merges the records of `moved` in the order that `data` gives. With a table they are tags, and
// once an undefined score has been compared, the rest of the result is undefined.
ALWAYS_INLINE Merge merge_once(const Op *op, const Operands *moved, const Operands *data,
                               TagTable *table, int64_t repeat) {
  Record *merged = (Record *)moved->host->scratch;
  Merge merge = start_merge(op, data, repeat);
  uint64_t count = 0, all = merged_bytes(op) / sizeof(Record);
  Tag spoilt = 0;
  for (bool stops = false; !stops && count < all; count++) {
    if (table && !spoilt) spoilt = whole_tag(table, rivals_tag(op, moved, &merge));
    unsigned best = best_list(&merge);
    const uint8_t *head = moved->at[FIRST_LIST + best] + merge.start + merge.taken[best];
    merged[count] = spoilt ? spoilt_record(spoilt, op->src_size)
                           : (Record){score_at(head, op->src_size), ((const Record *)head)->index};
    stops = take(op, data, &merge, best);
  }
  if (count) memcpy(moved->at[MERGED] + merge.start, merged, count * sizeof(Record));
  if (spoilt) spoil_results(op, data);
  return merge;
}

static void execute_merge(const Op *op, const Operands *data) {
  Merge last = {0};
  for (int64_t repeat = 0; repeat < op->merge.repeat; repeat++)
    last = merge_once(op, data, data, NULL, repeat);
  for (unsigned list = 0; list < LISTS; list++)
    set_result(data, SPR_MERGED0 + list, last.taken[list] / sizeof(Record), op->merge.stop);
}

static void propagate_merge(const Op *op, const Operands *tags, const Operands *data,
                            TagTable *table) {
  for (int64_t repeat = 0; repeat < op->merge.repeat; repeat++)
    merge_once(op, tags, data, table, repeat);
}

const Handler merge_sort_handler = {.footprint = merge_footprint,
                                    .execute = execute_merge,
                                    .propagate = propagate_merge,
                                    .indirect = add_merged,
                                    .overlaps = merge_overlaps,
                                    .longest_output = longest_merge};
