// vdeq: s16 to 8 bits, with one scale and offset or with 16.
#include "../mte/pieces.h"
#include "../quantiser.h"
#include "tags.h"

ALWAYS_INLINE void find_quantisers(const Job *job, Quantisers *quantisers) {
  const Op *op = job->op;
  if (GIVEN(op, vector, extra)) {
    read_quantisers(quantisers, job->sources[2].at, QUANTISER_COLUMNS);
    return;
  }
  for (int i = 0; i < QUANTISER_COLUMNS; i++) {
    quantisers->scale[i] = scale_of(op->vector.scalar);
    quantisers->offset[i] = op->vector.offset;
    quantisers->low[i] = lowest_byte(op->dst_type == TYPE_S8);
  }
}

// The results fill half datablocks, so the walk gives a dense buffer for them. Each loop keeps to
// one width of element, or is long, so that it fills the host's vectors.
ALWAYS_INLINE void dequantise(const Job *job) {
  Quantisers by;
  find_quantisers(job, &by);
  _Alignas(64) int16_t sources[MAX_LANES] = {0};
  _Alignas(64) int32_t wide[MAX_LANES];
  for (int64_t r = 0; r < job->part.repeats; r++) {
    for (unsigned lane = 0; lane < job->lanes; lane += QUANTISER_COLUMNS)
      copy_datablocks(sources + lane, byte_at(repeat_of(job->sources[0], r), 2 * lane), 1);
    for (int lane = 0; lane < MAX_LANES; lane++)
      wide[lane] = sources[lane];
    for (int32_t *group = wide; group < wide + MAX_LANES; group += QUANTISER_COLUMNS)
      NOT_UNROLLED for (int i = 0; i < QUANTISER_COLUMNS; i++) group[i] =
          quantise(group[i] * by.scale[i], by.offset[i], by.low[i]);
    uint8_t *restrict dst = repeat_of(job->dst, r).at;
    for (int lane = 0; lane < MAX_LANES; lane++)
      dst[lane] = wide[lane];
  }
}
PER_SIMD(dequantise, (const Job *job), (job));

static void execute(const Op *op, const Operands *data) {
  walk(op, data, data->host->kernels->dequantise);
}

static void propagate(const Op *op, const Operands *tags, const Operands *data, TagTable *table) {
  walk_singly(op, tags, trace_dequantise, &(Tracing){data, table});
}

const Handler dequantise_handler = {PLANNED, .execute = execute, .propagate = propagate};
