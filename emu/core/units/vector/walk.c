#include "walk.h"

#include "../mte/pieces.h"

// Masked results are merged in pieces of this size, the least that a repeat with holes can have.
typedef uint8_t Piece __attribute__((vector_size(16), aligned(1)));

// The layout of the host thread's scratch.
typedef struct {
  uint8_t results[BATCH_BYTES], sources[SOURCES][BATCH_BYTES], context[BATCH_BYTES];
} Buffers;
_Static_assert(sizeof(Buffers) <= SCRATCH_BYTES, "the buffers must fit the scratch");

static Stream dense(uint8_t *buffer, const Vector *vector) {
  return (Stream){buffer, DATABLOCK_BYTES, vector->bytes};
}

// Datablocks past the last enabled lane are left out: with a wide stride they may lie outside UB.
static Stream copy_in(const Vector *vector, Stream from, const Part *part, uint8_t *buffer) {
  unsigned bytes = lanes_spanned(enabled_cells(vector, part->mask)) * vector->cell_bytes;
  for (int64_t r = 0; r < part->repeats; r++)
    for (unsigned byte = 0; byte < bytes; byte += DATABLOCK_BYTES)
      memcpy(buffer + r * vector->bytes + byte, byte_at(repeat_of(from, r), byte), DATABLOCK_BYTES);
  return dense(buffer, vector);
}

// Disabled cells in a piece that has enabled ones get their own bytes back.
static void merge_out(const Vector *vector, Stream to, Mask cells, int64_t repeats,
                      const uint8_t *results) {
  uint8_t enabled[FRACTAL_BYTES];
  unsigned pieces[FRACTAL_BYTES / sizeof(Piece)], count = 0;
  unsigned cell_log2 = __builtin_ctz(vector->cell_bytes), per_piece = sizeof(Piece) >> cell_log2;
  for (unsigned byte = 0; byte < vector->bytes; byte += sizeof(Piece)) {
    unsigned bits = cells >> (byte >> cell_log2) & first_lanes(per_piece ? per_piece : 1);
    if (!bits) continue;
    pieces[count++] = byte;
    for (unsigned i = 0; i < sizeof(Piece); i++)
      enabled[byte + i] = -(bits >> (i >> cell_log2) & 1);
  }
  for (int64_t r = 0; r < repeats; r++, results += vector->bytes)
    for (unsigned i = 0; i < count; i++) {
      Piece *piece = (Piece *)(repeat_of(to, r).at + byte_offset(vector, pieces[i]));
      Piece on = *(const Piece *)(enabled + pieces[i]);
      *piece = (*(const Piece *)(results + pieces[i]) & on) | (*piece & ~on);
    }
}

static void copy_out(const Vector *vector, Stream to, const Part *part, const uint8_t *results) {
  Mask cells = enabled_cells(vector, part->mask);
  unsigned bytes = lanes_spanned(cells) * vector->cell_bytes;
  if (has_holes(cells) || !has_no_gaps(vector))
    merge_out(vector, to, cells, part->repeats, results);
  else if (bytes == vector->bytes && bytes == vector->repeat_stride)
    memcpy(to.at, results, part->repeats * bytes);
  else
    for (int64_t r = 0; r < part->repeats; r++)
      memcpy(repeat_of(to, r).at, results + r * vector->bytes, bytes);
}

PER_SIMD(saturate_halves, (uint16_t * halves, int64_t count, bool is_bf16),
         (halves, count, is_bf16));

// What stays the same through a walk.
typedef struct {
  Plan plan;
  Job job;
  const Operands *operands;
  Kernel *kernel;
  bool saturates; // the kernel's results are 16-bit floats that must be made finite
  Collector *collect;
  void *total;
  uint32_t scalars[DATABLOCK_BYTES / sizeof(uint32_t)];
} Walk;

ALWAYS_INLINE void begin(Walk *walk, const Op *op, const Operands *operands, Kernel *kernel,
                         void *context) {
  plan_of(op, &walk->plan);
  walk->operands = operands, walk->kernel = kernel;
  walk->saturates = false, walk->collect = NULL;
  walk->job.op = op, walk->job.plan = &walk->plan, walk->job.context = context;
  uint32_t scalar = op->vector.scalar;
  for (unsigned i = 0; i < COUNT_OF(walk->scalars); i++)
    walk->scalars[i] = op->src_size == 2 ? (scalar & 0xFFFF) * 0x10001 : scalar;
}

// Points the job at the operands themselves.
ALWAYS_INLINE void aim(Walk *walk, Part part) {
  const Plan *plan = &walk->plan;
  Job *job = &walk->job;
  unsigned quarter = plan->lanes / 4;
  job->part = part;
  job->lanes = plan->lanewise ? (lanes_spanned(part.mask) + quarter - 1) & -quarter : plan->lanes;
  if (!walk->collect) job->dst = repeat_of(stream_of(&plan->dst, walk->operands), part.first);
  for (unsigned i = 0; i < SOURCES; i++)
    job->sources[i] = plan->sources[i].address
                          ? repeat_of(stream_of(&plan->sources[i], walk->operands), part.first)
                          : (Stream){(uint8_t *)walk->scalars, 0, 0};
}

static void run_buffered(Walk *walk, const Part *part, int64_t batch, bool copies_sources) {
  const Plan *plan = &walk->plan;
  Job *job = &walk->job;
  Buffers *buffers = (Buffers *)walk->operands->host->scratch;
  bool masked = part->mask != first_lanes(plan->lanes);
  for (int64_t done = 0; done < part->repeats; done += batch) {
    aim(walk, (Part){part->mask, part->first + done, min_i64(batch, part->repeats - done)});
    for (unsigned i = 0; i < SOURCES; i++) {
      const Vector *source = &plan->sources[i];
      // The disabled lanes of a repeat without gaps end within the slack after UB.
      if (source->address &&
          (copies_sources || (masked && source->datablock_stride > DATABLOCK_BYTES)))
        job->sources[i] = copy_in(source, job->sources[i], &job->part, buffers->sources[i]);
    }
    Stream dst = job->dst;
    job->dst = dense(buffers->results, &plan->dst);
    walk->kernel(job);
    if (walk->saturates)
      walk->operands->host->kernels->saturate_halves((uint16_t *)buffers->results,
                                                     job->part.repeats * plan->lanes,
                                                     job->op->dst_type == TYPE_BF16);
    if (walk->collect)
      walk->collect(job, walk->total);
    else
      copy_out(&plan->dst, dst, &job->part, buffers->results);
  }
}

void walk(const Op *op, const Operands *data, Kernel *kernel) {
  Walk walk;
  begin(&walk, op, data, kernel, ((Buffers *)data->host->scratch)->context);
  const Plan *plan = &walk.plan;
  walk.saturates = op->vector.saturate && plan->lanewise &&
                   (op->dst_type == TYPE_F16 || op->dst_type == TYPE_BF16);
  bool may_write_at_once = !plan->dst.group_log2 && !plan->dst.halved && !walk.saturates;
  bool may_read_ahead = true;
  for (const Vector *source = plan->sources; source < plan->sources + SOURCES; source++) {
    if (!source->address || lies_apart(plan, source)) continue;
    may_write_at_once &= same_layout(&plan->dst, source) || each_repeat_apart(plan, source);
    may_read_ahead &= writes_trail(plan, source);
  }
  for (const Part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
    aim(&walk, *part);
    if (may_write_at_once && part->mask == first_lanes(walk.job.lanes))
      kernel(&walk.job);
    else
      run_buffered(&walk, part, may_read_ahead ? BATCH_REPEATS : 1, false);
  }
}

void walk_to_collect(const Op *op, const Operands *data, Kernel *kernel, Collector *collect,
                     void *total) {
  Walk walk;
  begin(&walk, op, data, kernel, ((Buffers *)data->host->scratch)->context);
  walk.collect = collect, walk.total = total, walk.job.dst = (Stream){0};
  for (unsigned i = 0; i < walk.plan.part_count; i++)
    run_buffered(&walk, &walk.plan.parts[i], BATCH_REPEATS, false);
}

void walk_singly(const Op *op, const Operands *operands, Kernel *kernel, void *context) {
  Walk walk;
  begin(&walk, op, operands, kernel, context);
  for (unsigned i = 0; i < walk.plan.part_count; i++)
    run_buffered(&walk, &walk.plan.parts[i], 1, true);
}
