// vbrcb and vtranspose. They only move bytes, so the same code moves the tags.
#include "walk.h"

typedef uint32_t Block __attribute__((vector_size(BLOCK_BYTES), aligned(1)));

static void fill_blocks(const Job *job) {
  bool halves = job->op->src_size == 2;
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Stream dst = repeat_of(job->dst, r);
    const uint8_t *src = repeat_of(job->sources[0], r).at;
    for (unsigned i = 0; i < REPEAT_BYTES / BLOCK_BYTES; i++) {
      uint32_t word = halves ? ((const uint16_t *)src)[i] * 0x10001u : ((const uint32_t *)src)[i];
      *(Block *)byte_at(dst, i * BLOCK_BYTES) = (Block){0} + word;
    }
  }
}

enum { TILE = FRACTAL_ROWS * FRACTAL_ROWS };

// Moves each element to its 8-bit index rotated left by one.
static void riffle(uint16_t *restrict to, const uint16_t *restrict from) {
  for (unsigned i = 0; i < TILE / 2; i++)
    to[2 * i] = from[i], to[2 * i + 1] = from[TILE / 2 + i];
}

// Four riffles swap the row and column halves of the index, and compile to vector shuffles.
static void transpose_tiles(const Job *job) {
  for (int64_t r = 0; r < job->part.repeats; r++) {
    uint16_t a[TILE], b[TILE];
    riffle(a, (const uint16_t *)repeat_of(job->sources[0], r).at);
    riffle(b, a);
    riffle(a, b);
    riffle((uint16_t *)repeat_of(job->dst, r).at, a);
  }
}

static void execute(const Op *op, const Operands *data) {
  walk(op, data, op->opcode == OP_VBRCB ? fill_blocks : transpose_tiles);
}

static void propagate(const Op *op, const Operands *tags, const Operands *data, TagTable *table) {
  (void)data, (void)table;
  execute(op, tags);
}

const Handler broadcast_handler = {PLANNED, .execute = execute, .propagate = propagate};
const Handler transpose_handler = {PLANNED, .execute = execute, .propagate = propagate};
