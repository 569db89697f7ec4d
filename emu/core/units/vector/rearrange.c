// vbrcb and vtranspose. They only move bytes, so the same code moves the tags.
#include "../mte/transpose.h"
#include "walk.h"

typedef uint32_t Datablock __attribute__((vector_size(DATABLOCK_BYTES), aligned(1)));

static void fill_datablocks(const Job *job) {
  bool halves = job->op->src_size == 2;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Stream dst = repeat_of(job->dst, r);
    const uint8_t *src = repeat_of(job->sources[0], r).at;
    for (unsigned i = 0; i < REPEAT_BYTES / DATABLOCK_BYTES; i++) {
      uint32_t word = halves ? ((const uint16_t *)src)[i] * 0x10001u : ((const uint32_t *)src)[i];
      *(Datablock *)byte_at(dst, i * DATABLOCK_BYTES) = (Datablock){0} + word;
    }
  }
}

static void transpose_tiles(const Job *job) {
  for (int64_t r = 0; r < job->part.repeats; r++)
    riffle_16x16_halves(repeat_of(job->dst, r).at, repeat_of(job->sources[0], r).at);
}

static void execute_broadcast(const Op *op, const Operands *data) {
  walk(op, data, fill_datablocks);
}

static void execute_transpose(const Op *op, const Operands *data) {
  walk(op, data, transpose_tiles);
}

const Handler broadcast_handler = {PLANNED, .execute = execute_broadcast, .propagate = move_tags};
const Handler transpose_handler = {PLANNED, .execute = execute_transpose, .propagate = move_tags};
