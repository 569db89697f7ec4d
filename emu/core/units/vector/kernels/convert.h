// vconv. Every source but s32 and s64 is exact as an f32, so each result is rounded once.
#pragma once

#include "elementwise.h"

// The lanes where a directed mode takes an inexact value away from zero.
PACKED Ints rounds_outward(Floats x, int round) {
  Ints negative = (Ints)x >> 31;
  return (negative & -(round == ROUND_FLOOR)) | (~negative & -(round == ROUND_CEIL));
}

// To a whole number, still as a float.
PACKED Floats whole(Floats x, int round) {
  Floats size = magnitude(x);
  Floats result = choose(size < 0x1p23f, size + 0x1p23f - 0x1p23f, size);
  if (round != ROUND_RINT) {
    result += to_floats(result > size);
    Ints up =
        round == ROUND_AWAY ? size - result >= 0.5f : (size > result) & rounds_outward(x, round);
    result -= to_floats(up);
  }
  return (Floats)((Ints)result | sign_bit(x));
}

PACKED Ints saturated(Ints x, int type) {
  if (type == TYPE_S32) return x;
  int32_t high = type == TYPE_S16 ? INT16_MAX : type == TYPE_S8 ? INT8_MAX : UINT8_MAX;
  int32_t low = type == TYPE_U8 ? 0 : -high - 1;
  return choose_ints(x > high, ints(high), choose_ints(x < low, ints(low), x));
}

// NaN gives 0.
PACKED Ints float_to_integer(Lanes in) {
  Floats x = whole(in.a, in.round);
  Ints fitting = truncated((Floats)((Ints)x & (magnitude(x) < 0x1p31f)));
  return saturated(fitting | ((x >= 0x1p31f) & INT32_MAX) | ((x <= -0x1p31f) & INT32_MIN), in.type);
}

// Adding +0 turns -0 into +0.
PACKED Ints float_to_whole(Lanes in) { return (Ints)(whole(in.a, in.round) + 0.0f); }

PACKED Ints nearest_half(Floats x, int type) {
  if (type == TYPE_F16) return extend(to_f16(x));
  Words bits = (Words)x;
  return (Ints)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// The bits of an f16 or bf16. As in IEEE 754, a mode that rounds toward zero never overflows.
PACKED Ints half_bits(Floats x, int type, int round) {
  x = with_one_nan(x);
  if (round == ROUND_RINT) return nearest_half(x, type);
  // The last bit of the f32 breaks a tie, and can change nothing else.
  if (round == ROUND_AWAY)
    return nearest_half((Floats)((Ints)x | ((magnitude(x) < INF) & 1)), type);
  Ints nearest = nearest_half(x, type);
  Floats back = type == TYPE_F16 ? from_f16(shorten(nearest)) : (Floats)((Words)nearest << 16);
  Ints inexact = (back < x) | (back > x), inward = nearest + (magnitude(back) > magnitude(x));
  return round == ROUND_ODD ? inward | (inexact & 1)
                            : inward - (inexact & rounds_outward(x, round));
}

PACKED Ints float_to_f16(Lanes in) { return half_bits(in.a, TYPE_F16, in.round); }
PACKED Ints float_to_bf16(Lanes in) { return half_bits(in.a, TYPE_BF16, in.round); }
PACKED Ints integer_to_f16(Lanes in) { return half_bits(to_floats(in.i), TYPE_F16, in.round); }
PACKED Ints integer_to_float(Lanes in) { return (Ints)to_floats(in.i); }
PACKED Ints integer_to_integer(Lanes in) { return saturated(in.i, in.type); }

#define PAIR(dst, src) ((dst)*TYPE_COUNT + (src))

// Operations that give the bits of a 16-bit float store them as an s16.
KERNEL void convert_kernel(const Job *job) {
  bool to_nearest = job->op->vector.round == ROUND_RINT;
  switch (PAIR(job->op->dst_type, job->op->src_type)) {
  case PAIR(TYPE_F16, TYPE_F32):
    if (to_nearest)
      map(job, TYPE_F16, TYPE_F32, unchanged);
    else
      map(job, TYPE_S16, TYPE_F32, float_to_f16);
    break;
  case PAIR(TYPE_BF16, TYPE_F32): map(job, TYPE_S16, TYPE_F32, float_to_bf16); break;
  case PAIR(TYPE_F32, TYPE_F32): map(job, TYPE_F32, TYPE_F32, float_to_whole); break;
  case PAIR(TYPE_S16, TYPE_F32): map(job, TYPE_S16, TYPE_F32, float_to_integer); break;
  case PAIR(TYPE_S32, TYPE_F32): map(job, TYPE_S32, TYPE_F32, float_to_integer); break;
  case PAIR(TYPE_F32, TYPE_F16): map(job, TYPE_F32, TYPE_F16, unchanged); break;
  case PAIR(TYPE_S8, TYPE_F16): map(job, TYPE_S8, TYPE_F16, float_to_integer); break;
  case PAIR(TYPE_U8, TYPE_F16): map(job, TYPE_U8, TYPE_F16, float_to_integer); break;
  case PAIR(TYPE_S16, TYPE_F16): map(job, TYPE_S16, TYPE_F16, float_to_integer); break;
  case PAIR(TYPE_S32, TYPE_F16): map(job, TYPE_S32, TYPE_F16, float_to_integer); break;
  case PAIR(TYPE_F32, TYPE_BF16): map(job, TYPE_F32, TYPE_BF16, unchanged); break;
  case PAIR(TYPE_S32, TYPE_BF16): map(job, TYPE_S32, TYPE_BF16, float_to_integer); break;
  case PAIR(TYPE_F16, TYPE_S8): map(job, TYPE_F16, TYPE_S8, integer_to_float); break;
  case PAIR(TYPE_F16, TYPE_U8): map(job, TYPE_F16, TYPE_U8, integer_to_float); break;
  case PAIR(TYPE_F16, TYPE_S16): map(job, TYPE_S16, TYPE_S16, integer_to_f16); break;
  case PAIR(TYPE_F32, TYPE_S16): map(job, TYPE_F32, TYPE_S16, integer_to_float); break;
  case PAIR(TYPE_S16, TYPE_S32): map(job, TYPE_S16, TYPE_S32, integer_to_integer); break;
  case PAIR(TYPE_F32, TYPE_S32):
    if (to_nearest)
      map(job, TYPE_F32, TYPE_S32, integer_to_float);
    else
      convert_wide(job);
    break;
  default: convert_wide(job);
  }
}
