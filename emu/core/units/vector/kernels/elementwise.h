// The element-wise instructions. To add one, write its operation and give it a case below.
//
// f16 is computed in f32 and rounded again. For + - * / and the square root that equals rounding
// once, because f32 has the 2 * 11 + 2 significand bits that this takes.
#pragma once

#include "functions.h"

// ---- Floats

PACKED Ints relu(Floats x) { return (Ints)x & ~(x <= 0.0f); }

// Multiply-add is not fused: the product is rounded to the destination's type first.
PACKED Floats multiply_add(Lanes in, Floats a, Floats b, Floats c) {
  return rounded_to(in.type, a * b) + c;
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

KERNEL void floats_kernel(const Job *job) {
  switch (job->op->opcode) {
  case OP_VADD:
  case OP_VADDS: map_floats(job, float_add); break;
  case OP_VSUB: map_floats(job, float_sub); break;
  case OP_VMUL:
  case OP_VMULS: map_floats(job, float_mul); break;
  case OP_VDIV: map_floats(job, float_div); break;
  case OP_VMAX:
  case OP_VMAXS: map_floats(job, float_max); break;
  case OP_VMIN:
  case OP_VMINS: map_floats(job, float_min); break;
  case OP_VADDRELU: map_floats(job, float_addrelu); break;
  case OP_VSUBRELU: map_floats(job, float_subrelu); break;
  case OP_VMLA:
  case OP_VAXPY:
    if (job->op->dst_type == job->op->src_type)
      map_floats(job, float_mla);
    else
      map(job, TYPE_F32, TYPE_F16, float_mla);
    break;
  case OP_VMADD: map_floats(job, float_madd); break;
  case OP_VMADDRELU: map_floats(job, float_maddrelu); break;
  case OP_VLRELU: map_floats(job, float_lrelu); break;
  case OP_VABS: map_floats(job, float_abs); break;
  case OP_VRELU: map_floats(job, float_relu); break;
  case OP_VEXP: map_floats(job, float_exp); break;
  case OP_VLN: map_floats(job, float_ln); break;
  case OP_VSQRT: map_floats(job, float_sqrt); break;
  case OP_VREC: map_floats(job, float_rec); break;
  case OP_VRSQRT: map_floats(job, float_rsqrt); break;
  }
}

// ---- Integers, which wrap. Unsigned ones are loaded as if they were signed.

// The sign is that of the wrapped element.
PACKED Ints wrapped_relu(Lanes in, Ints x) {
  return x & ((x & (in.type == TYPE_S16 ? 0x8000 : INT32_MIN)) == 0);
}

PACKED Ints integer_add(Lanes in) { return (Ints)((Words)in.i + (Words)in.j); }
PACKED Ints integer_sub(Lanes in) { return (Ints)((Words)in.i - (Words)in.j); }
PACKED Ints integer_mul(Lanes in) { return (Ints)((Words)in.i * (Words)in.j); }
PACKED Ints integer_max(Lanes in) { return choose_ints(in.i > in.j, in.i, in.j); }
PACKED Ints integer_min(Lanes in) { return choose_ints(in.i < in.j, in.i, in.j); }
PACKED Ints integer_addrelu(Lanes in) { return wrapped_relu(in, integer_add(in)); }
PACKED Ints integer_subrelu(Lanes in) { return wrapped_relu(in, integer_sub(in)); }
PACKED Ints integer_relu(Lanes in) { return wrapped_relu(in, in.i); }

// Shifts take two steps, because C leaves a shift by all 32 bits undefined.
PACKED Ints shift_left(Lanes in) {
  return (Ints)((Words)in.i << in.scalar / 2 << (in.scalar + 1) / 2);
}

PACKED Ints shift_right_unsigned(Lanes in) {
  Words value = (Words)in.i & (in.type == TYPE_S16 ? 0xFFFF : UINT32_MAX);
  return (Ints)(value >> in.scalar / 2 >> (in.scalar + 1) / 2);
}

PACKED Ints shift_right_signed(Lanes in) {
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

KERNEL void integers_kernel(const Job *job) {
  switch (job->op->opcode) {
  case OP_VADD:
  case OP_VADDS: map_integers(job, integer_add); break;
  case OP_VSUB: map_integers(job, integer_sub); break;
  case OP_VMUL:
  case OP_VMULS: map_integers(job, integer_mul); break;
  case OP_VMAX:
  case OP_VMAXS: map_integers(job, integer_max); break;
  case OP_VMIN:
  case OP_VMINS: map_integers(job, integer_min); break;
  case OP_VADDRELU: map_integers(job, integer_addrelu); break;
  case OP_VSUBRELU: map_integers(job, integer_subrelu); break;
  case OP_VRELU: map_integers(job, integer_relu); break;
  case OP_VSHL: map_integers(job, shift_left); break;
  case OP_VSHR:
    if (job->op->src_type == TYPE_U16 || job->op->src_type == TYPE_U32)
      map_integers(job, shift_right_unsigned);
    else
      map_integers(job, shift_right_signed);
    break;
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

KERNEL void logic_kernel(const Job *job) {
  switch (job->op->opcode) {
  case OP_VAND: map_bits(job, bits_and); break;
  case OP_VOR: map_bits(job, bits_or); break;
  case OP_VNOT: map_bits(job, bits_not); break;
  }
}

// Also vdup, whose missing source holds its scalar.
KERNEL void copy_kernel(const Job *job) { map_bits(job, unchanged); }
