// Runs a kernel over an instruction's operands, so that kernels need not know about masks, tails
// or overlap. However the operands overlap, the result is as if the repeats ran in order, and each
// read all its sources before it wrote.
#pragma once

#include "plan.h"

// Repeats of one operand in host memory.
typedef struct {
  uint8_t *at;
  int64_t datablock_stride, repeat_stride;
} Stream;

static inline Stream repeat_of(Stream stream, int64_t repeat) {
  stream.at += repeat * stream.repeat_stride;
  return stream;
}

static inline uint8_t *byte_at(Stream stream, size_t byte) {
  return stream.at + byte / DATABLOCK_BYTES * stream.datablock_stride + byte % DATABLOCK_BYTES;
}

static inline Stream stream_of(const Vector *vector, const Operands *operands) {
  return (Stream){operands->at[vector->operand] + vector->skipped, vector->datablock_stride,
                  vector->repeat_stride};
}

// One call of a kernel. It computes disabled lanes like any other, and they are thrown away.
typedef struct Job {
  const Op *op;
  const Plan *plan;
  Stream dst;
  Stream sources[SOURCES]; // one that the instruction lacks holds its scalar in every lane
  Part part;
  unsigned lanes; // to compute in each repeat: a whole number of quarter repeats
  void *context;
} Job;

typedef void Kernel(const Job *job);

// A batch is the most repeats whose results wait in a buffer before they are stored.
enum { BATCH_REPEATS = 32, BATCH_BYTES = BATCH_REPEATS * FRACTAL_BYTES };

// The kernel's context is BATCH_BYTES of scratch. Where each cell of the destination serves a group
// of lanes, the kernel gets a dense buffer for them, and may write past its results.
void walk(const Op *op, const Operands *data, Kernel *kernel);

// Gets the dense results of a job, which are stored nowhere.
typedef void Collector(const Job *job, void *total);

// For an instruction that writes only registers: `collect` gets every job, in order.
void walk_to_collect(const Op *op, const Operands *data, Kernel *kernel, Collector *collect,
                     void *total);

// The plain way: one repeat a call, with the destination and every source in a dense buffer.
void walk_singly(const Op *op, const Operands *operands, Kernel *kernel, void *context);
