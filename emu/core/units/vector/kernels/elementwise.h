// The element-wise instructions. A row whose operation is `neg` needs `float_neg` for its float
// types, `integer_neg` for signed ones and `unsigned_neg` for unsigned ones. The table supplies the
// cases that call them.
//
// f16 is computed in f32 and rounded again. For + - * / and the square root that equals rounding
// once, because f32 has the 2 * 11 + 2 significand bits that this takes.
#pragma once

#include "functions.h"

// ---- Floats

PACKED Ints relu(Floats x) { return (Ints)x & ~(x <= 0.0f); }

// Multiply-add is not fused: the product is rounded to the destination's type first.
PACKED Floats multiply_add(Lanes in, Floats a, Floats b, Floats c) {
  Floats product = rounded_to(in.type, a * b);
  return (in.type == TYPE_F16 && in.saturate ? saturated_f16(product) : product) + c;
}

// For a few f16 inputs the f32 result lies so close to halfway that it rounds the wrong way.
PACKED Floats except_at(Lanes in, float input, float result, Floats others) {
  return in.type == TYPE_F16 ? choose(in.a == input, floats(result), others) : others;
}

PACKED Ints float_add(Lanes in) { return (Ints)(in.a + in.b); }
PACKED Ints float_sub(Lanes in) { return (Ints)(in.a - in.b); }
PACKED Ints float_mul(Lanes in) { return (Ints)(in.a * in.b); }
PACKED Ints float_div(Lanes in) { return (Ints)(in.a / in.b); }
PACKED Ints float_max(Lanes in) { return (Ints)maximum(in.a, in.b); }
PACKED Ints float_min(Lanes in) { return (Ints)minimum(in.a, in.b); }
PACKED Ints float_addrelu(Lanes in) { return relu(in.a + in.b); }
PACKED Ints float_subrelu(Lanes in) { return relu(in.a - in.b); }
PACKED Ints float_mla(Lanes in) { return (Ints)multiply_add(in, in.a, in.b, in.d); }
PACKED Ints float_madd(Lanes in) { return (Ints)multiply_add(in, in.a, in.d, in.b); }
PACKED Ints float_maddrelu(Lanes in) { return relu((Floats)float_madd(in)); }
PACKED Ints float_lrelu(Lanes in) { return (Ints)choose(in.i < 0, in.a * in.b, in.a); }
PACKED Ints float_abs(Lanes in) { return (Ints)magnitude(in.a); }
PACKED Ints float_relu(Lanes in) { return relu(in.a); }
PACKED Ints float_sqrt(Lanes in) { return (Ints)square_root(in.a); }
PACKED Ints float_rec(Lanes in) { return (Ints)reciprocal_estimate(in.a); }
PACKED Ints float_rsqrt(Lanes in) { return (Ints)inverse_root_estimate(in.a); }

PACKED Ints float_exp(Lanes in) {
  Floats result = except_at(in, 0x1.de4p-8f, 0x1.01cp0f, exponential(in.a));
  return (Ints)except_at(in, 0x1.73cp-6f, 0x1.05cp0f, result);
}

PACKED Ints float_ln(Lanes in) {
  return (Ints)except_at(in, 0x1.5ep-8f, -0x1.4ecp2f, logarithm(in.a));
}

PACKED void map_floats(const Job *job, Operation *operation) {
  if (job->op->src_type == TYPE_F16)
    map(job, TYPE_F16, TYPE_F16, operation);
  else
    map(job, TYPE_F32, TYPE_F32, operation);
}

#define FLOAT_CASE(operation, name)                                                                \
  case operation:                                                                                  \
    map_floats(job, float_##name);                                                                 \
    break;
#define WIDENING_CASE(operation, name)                                                             \
  case operation: map(job, TYPE_F32, TYPE_F16, float_##name); break;

KERNEL void floats_kernel(const Job *job) {
  unsigned operation = op_row(job->op)->operation;
  if (job->op->dst_type == job->op->src_type) {
    switch (operation) { FLOAT_OPERATIONS(FLOAT_CASE) }
  } else {
    switch (operation) { WIDENING_OPERATIONS(WIDENING_CASE) }
  }
}

// ---- Integers, which wrap unless they saturate. Unsigned ones are loaded as if they were signed.

// The sign is that of the wrapped element.
PACKED Ints wrapped_relu(Lanes in, Ints x) {
  return x & ((x & (in.type == TYPE_S16 ? 0x8000 : INT32_MIN)) == 0);
}

PACKED Ints saturated(Ints x, int type) {
  if (type == TYPE_S32) return x;
  int32_t high = type == TYPE_S16 ? INT16_MAX : type == TYPE_S8 ? INT8_MAX : UINT8_MAX;
  int32_t low = type == TYPE_U8 ? 0 : -high - 1;
  return choose_ints(x > high, ints(high), choose_ints(x < low, ints(low), x));
}

// `result` is exact for s16. For s32 it has wrapped in the lanes where `overflow` is negative, and
// the exact result has the sign of `sign`.
PACKED Ints fitted(Lanes in, Ints result, Ints overflow, Ints sign) {
  if (!in.saturate) return result;
  if (in.type == TYPE_S16) return saturated(result, TYPE_S16);
  return choose_ints(overflow >> 31, (sign >> 31) ^ INT32_MAX, result);
}

PACKED Ints integer_add(Lanes in) {
  Ints sum = (Ints)((Words)in.i + (Words)in.j);
  return fitted(in, sum, (in.i ^ sum) & (in.j ^ sum), in.i);
}

PACKED Ints integer_sub(Lanes in) {
  Ints difference = (Ints)((Words)in.i - (Words)in.j);
  return fitted(in, difference, (in.i ^ in.j) & (in.i ^ difference), in.i);
}

// A product that has wrapped lies at least 2^32 from the exact one, which floats can tell.
PACKED Ints integer_mul(Lanes in) {
  Ints product = (Ints)((Words)in.i * (Words)in.j);
  Floats error = to_floats(in.i) * to_floats(in.j) - to_floats(product);
  return fitted(in, product, magnitude(error) > 0x1p31f, in.i ^ in.j);
}

PACKED Ints integer_max(Lanes in) { return choose_ints(in.i > in.j, in.i, in.j); }
PACKED Ints integer_min(Lanes in) { return choose_ints(in.i < in.j, in.i, in.j); }
PACKED Ints integer_addrelu(Lanes in) { return wrapped_relu(in, integer_add(in)); }
PACKED Ints integer_subrelu(Lanes in) { return wrapped_relu(in, integer_sub(in)); }
PACKED Ints integer_relu(Lanes in) { return wrapped_relu(in, in.i); }

// Shifts take two steps, because C leaves a shift by all 32 bits undefined.
PACKED Ints integer_shl(Lanes in) {
  return (Ints)((Words)in.i << in.scalar / 2 << (in.scalar + 1) / 2);
}

PACKED Ints unsigned_shl(Lanes in) { return integer_shl(in); }

PACKED Ints unsigned_shr(Lanes in) {
  Words value = (Words)in.i & (in.type == TYPE_S16 ? 0xFFFF : UINT32_MAX);
  return (Ints)(value >> in.scalar / 2 >> (in.scalar + 1) / 2);
}

PACKED Ints integer_shr(Lanes in) {
  if (!in.scalar) return in.i;
  Ints all_but_last = in.i >> (in.scalar - 1);
  return (all_but_last >> 1) + (all_but_last & in.round);
}

PACKED void map_integers(const Job *job, Operation *operation) {
  if (job->op->src_size == 2)
    map(job, TYPE_S16, TYPE_S16, operation);
  else
    map(job, TYPE_S32, TYPE_S32, operation);
}

#define SIGNED_CASE(operation, name)                                                               \
  case operation:                                                                                  \
    map_integers(job, integer_##name);                                                             \
    break;
#define UNSIGNED_CASE(operation, name)                                                             \
  case operation: map_integers(job, unsigned_##name); break;

KERNEL void integers_kernel(const Job *job) {
  unsigned operation = op_row(job->op)->operation;
  if (job->op->src_type == TYPE_U16 || job->op->src_type == TYPE_U32) {
    switch (operation) { UNSIGNED_OPERATIONS(UNSIGNED_CASE) }
  } else {
    switch (operation) { SIGNED_OPERATIONS(SIGNED_CASE) }
  }
}

// ---- Bits, which go 32 at a time whatever the type

PACKED Ints bits_and(Lanes in) { return in.i & in.j; }
PACKED Ints bits_or(Lanes in) { return in.i | in.j; }
PACKED Ints bits_not(Lanes in) { return ~in.i; }
PACKED Ints unchanged(Lanes in) { return in.i; }

PACKED void map_bits(const Job *job, Operation *operation) {
  map_lanes(job, job->lanes * job->op->src_size / 4, TYPE_S32, TYPE_S32, operation);
}

#define LOGIC_CASE(operation, name)                                                                \
  case operation: map_bits(job, bits_##name); break;

KERNEL void logic_kernel(const Job *job) {
  switch (op_row(job->op)->operation) { LOGIC_OPERATIONS(LOGIC_CASE) }
}

// Also vdup, whose missing source holds its scalar.
KERNEL void copy_kernel(const Job *job) { map_bits(job, unchanged); }
