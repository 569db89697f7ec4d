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

// NaN gives 0.
PACKED Ints float_to_integer(Lanes in) {
  Floats x = whole(in.a, in.round);
  Ints fitting = truncated((Floats)((Ints)x & (magnitude(x) < 0x1p31f)));
  return saturated(fitting | ((x >= 0x1p31f) & INT32_MAX) | ((x <= -0x1p31f) & INT32_MIN), in.type);
}

// The low bits of the whole number. Inf still gives a limit, and NaN 0.
PACKED Ints float_to_wrapped(Lanes in) {
  Floats x = whole(in.a, in.round);
  Ints shift = ((Ints)magnitude(x) >> 23) - (127 + 23), negative = (Ints)x >> 31;
  Words low = (((Words)x & 0x7FFFFF) | 0x800000) << (Words)(shift & 31) & (Words)(shift < 32);
  Ints large = (Ints)((low ^ (Words)negative) - (Words)negative);
  Ints is_small = magnitude(x) < 0x1p31f;
  Ints finite = choose_ints(is_small, truncated((Floats)((Ints)x & is_small)), large);
  return choose_ints(magnitude(x) < INF, finite, float_to_integer(in));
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

// The product is exact in a double. Rounding it to odd at f32's precision keeps all that the
// rounding to f16 needs.
PACKED Ints integer_times_scale(Lanes in) {
  typedef double Doubles __attribute__((vector_size(8 * PACK)));
  typedef uint64_t Longs __attribute__((vector_size(8 * PACK)));
  const uint64_t dropped = (1 << 29) - 1;
  Longs bits = (Longs)(__builtin_convertvector(in.i, Doubles) * (double)f16_to_f32(in.scalar));
  bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
  return (Ints) __builtin_convertvector((Doubles)bits, Floats);
}

PACKED void map_to_integers(const Job *job, int dst_type, int src_type) {
  if (job->op->vector.wrap)
    map(job, dst_type, src_type, float_to_wrapped);
  else
    map(job, dst_type, src_type, float_to_integer);
}

// ---- s4 goes through s8, a repeat at a time

PACKED Ints float_to_s4(Lanes in) {
  Ints x = float_to_integer(in);
  return choose_ints(x > 7, ints(7), choose_ints(x < -8, ints(-8), x));
}

PACKED Ints float_to_wrapped_s4(Lanes in) {
  return choose_ints(magnitude(in.a) < INF, float_to_wrapped(in), float_to_s4(in));
}

PACKED Job one_repeat(const Job *job, int64_t repeat) {
  Job one = *job;
  one.part.repeats = 1;
  one.dst = repeat_of(job->dst, repeat), one.sources[0] = repeat_of(job->sources[0], repeat);
  return one;
}

KERNEL void convert_from_s4(const Job *job) {
  _Alignas(64) int8_t bytes[MAX_LANES];
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Job one = one_repeat(job, r);
    for (unsigned done = 0; done < job->lanes / 2; done += DATABLOCK_BYTES) {
      const uint8_t *restrict pairs = byte_at(one.sources[0], done);
      int8_t *restrict to = bytes + 2 * done;
      for (int i = 0; i < DATABLOCK_BYTES; i++)
        to[2 * i] = low_s4(pairs[i]), to[2 * i + 1] = high_s4(pairs[i]);
    }
    one.sources[0] = (Stream){(uint8_t *)bytes, DATABLOCK_BYTES, 0};
    map(&one, TYPE_F16, TYPE_S8, integer_to_float);
  }
}

// Lanes share a cell of dst, so the walk gives a dense buffer for it.
KERNEL void convert_to_s4(const Job *job) {
  _Alignas(64) uint8_t bytes[MAX_LANES] = {0};
  for (int64_t r = 0; r < job->part.repeats; r++) {
    Job one = one_repeat(job, r);
    uint8_t *restrict pairs = one.dst.at;
    one.dst = (Stream){bytes, DATABLOCK_BYTES, 0};
    if (job->op->vector.wrap)
      map(&one, TYPE_S8, TYPE_F16, float_to_wrapped_s4);
    else
      map(&one, TYPE_S8, TYPE_F16, float_to_s4);
    for (int i = 0; i < MAX_LANES / 2; i++)
      pairs[i] = (bytes[2 * i] & 0xF) | bytes[2 * i + 1] << 4;
  }
}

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
  case PAIR(TYPE_S16, TYPE_F32): map_to_integers(job, TYPE_S16, TYPE_F32); break;
  case PAIR(TYPE_S32, TYPE_F32): map_to_integers(job, TYPE_S32, TYPE_F32); break;
  case PAIR(TYPE_F32, TYPE_F16): map(job, TYPE_F32, TYPE_F16, unchanged); break;
  case PAIR(TYPE_S8, TYPE_F16): map_to_integers(job, TYPE_S8, TYPE_F16); break;
  case PAIR(TYPE_U8, TYPE_F16): map_to_integers(job, TYPE_U8, TYPE_F16); break;
  case PAIR(TYPE_S16, TYPE_F16): map_to_integers(job, TYPE_S16, TYPE_F16); break;
  case PAIR(TYPE_S32, TYPE_F16): map_to_integers(job, TYPE_S32, TYPE_F16); break;
  case PAIR(TYPE_F32, TYPE_BF16): map(job, TYPE_F32, TYPE_BF16, unchanged); break;
  case PAIR(TYPE_S32, TYPE_BF16): map_to_integers(job, TYPE_S32, TYPE_BF16); break;
  case PAIR(TYPE_F16, TYPE_S8): map(job, TYPE_F16, TYPE_S8, integer_to_float); break;
  case PAIR(TYPE_F16, TYPE_U8): map(job, TYPE_F16, TYPE_U8, integer_to_float); break;
  case PAIR(TYPE_F16, TYPE_S16): map(job, TYPE_S16, TYPE_S16, integer_to_f16); break;
  case PAIR(TYPE_F32, TYPE_S16): map(job, TYPE_F32, TYPE_S16, integer_to_float); break;
  case PAIR(TYPE_F16, TYPE_S4): convert_from_s4(job); break;
  case PAIR(TYPE_S4, TYPE_F16): convert_to_s4(job); break;
  case PAIR(TYPE_F16, TYPE_S32): map(job, TYPE_F16, TYPE_S32, integer_times_scale); break;
  case PAIR(TYPE_S16, TYPE_S32):
    if (job->op->vector.wrap)
      map(job, TYPE_S16, TYPE_S32, unchanged);
    else
      map(job, TYPE_S16, TYPE_S32, integer_to_integer);
    break;
  case PAIR(TYPE_F32, TYPE_S32):
    if (to_nearest)
      map(job, TYPE_F32, TYPE_S32, integer_to_float);
    else
      convert_wide(job);
    break;
  case PAIR(TYPE_S64, TYPE_F32):
  case PAIR(TYPE_S64, TYPE_S32):
  case PAIR(TYPE_F32, TYPE_S64):
  case PAIR(TYPE_S32, TYPE_S64): convert_wide(job); break;
  default: __builtin_trap(); // the table has a pair that is missing here
  }
}
