// The types of a pack. Expects PACK, its lanes, and TARGET, the attribute of every function.
#pragma once

#include "../../numbers.h"
#include "kernels.h"

#define PACKED ALWAYS_INLINE TARGET
#define KERNEL static TARGET

// A comparison gives Ints, with all ones in the lanes where it holds. Casts keep the bits.
typedef float Floats __attribute__((vector_size(4 * PACK)));
typedef int32_t Ints __attribute__((vector_size(4 * PACK)));
typedef uint32_t Words __attribute__((vector_size(4 * PACK)));
typedef int16_t Halves __attribute__((vector_size(2 * PACK)));
typedef int8_t Bytes __attribute__((vector_size(PACK)));

PACKED Ints ints(int32_t value) { return (Ints){0} + value; }
PACKED Floats floats(float value) { return (Floats)ints(f32_to_bits(value)); }
PACKED Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }
PACKED Ints truncated(Floats x) { return __builtin_convertvector(x, Ints); }
PACKED Floats magnitude(Floats x) { return (Floats)((Ints)x & F32_MAGNITUDE); }
PACKED Ints sign_bit(Floats x) { return (Ints)x & ~F32_MAGNITUDE; }

// What each host supplies.
PACKED Ints load_words(const uint8_t *at, int64_t datablock_stride);
PACKED void store_words(uint8_t *at, int64_t datablock_stride, Ints x);
PACKED Ints extend(Halves x);
PACKED Halves shorten(Ints x);
PACKED Floats from_f16(Halves x);
PACKED Halves to_f16(Floats x); // to nearest even; F32_NAN gives F16_NAN
PACKED Floats square_root(Floats x);
PACKED Floats even_lanes(Floats low, Floats high);
PACKED Floats odd_lanes(Floats low, Floats high);
PACKED unsigned to_lane_bits(Ints condition);
PACKED Ints from_lane_bits(unsigned bits); // ignores the bits past the pack

PACKED Ints choose_ints(Ints condition, Ints yes, Ints no) {
  return (yes & condition) | (no & ~condition);
}

PACKED Floats choose(Ints condition, Floats yes, Floats no) {
  return (Floats)choose_ints(condition, (Ints)yes, (Ints)no);
}

PACKED Floats power_of_two(Ints exponent) { return (Floats)((Words)(exponent + 127) << 23); }

// A host that has one instruction for each of these two says so, and supplies them.
PACKED Floats with_one_nan(Floats x);
PACKED Floats scaled(Floats x, Ints exponent); // x * 2^exponent, rounded once

#ifndef HOST_SCALES_AND_FIXES_NAN
PACKED Floats with_one_nan(Floats x) { return choose(x == x, x, (Floats)ints(F32_NAN)); }

// The first step is exact for every x that the kernels scale.
PACKED Floats scaled(Floats x, Ints exponent) {
  Ints half = exponent >> 1;
  return x * power_of_two(half) * power_of_two(exponent - half);
}
#endif

// Rounds an intermediate result to the element type.
PACKED Floats rounded_to(int type, Floats x) { return type == TYPE_F16 ? from_f16(to_f16(x)) : x; }

// Saturation mode, for a value that has been rounded to f16.
PACKED Floats saturated_f16(Floats x) {
  Floats largest = (Floats)((Ints)floats(65504) | sign_bit(x));
  return (Floats)((Ints)choose(magnitude(x) > 65504, largest, x) & (x == x));
}

// Equal lanes combine their bits, which puts +0 above -0. A NaN leaves all ones, another NaN.
PACKED Floats maximum(Floats a, Floats b) {
  return (Floats)(((Ints)a | ~(a >= b)) & ((Ints)b | ~(b >= a)));
}

PACKED Floats minimum(Floats a, Floats b) { return -maximum(-a, -b); }

// ---- Memory. Types are constants here, so each use compiles to one case.

ALWAYS_INLINE size_t size_of(int type) {
  if (type == TYPE_S8 || type == TYPE_U8) return 1;
  return type == TYPE_F32 || type == TYPE_S32 ? 4 : 2;
}

// Pack number `pack` of a repeat.
PACKED uint8_t *pack_at(Stream stream, size_t pack, int type) {
  size_t bytes = PACK * size_of(type);
  if (bytes >= DATABLOCK_BYTES)
    return stream.at + pack * (bytes / DATABLOCK_BYTES) * stream.datablock_stride;
  return byte_at(stream, pack * bytes);
}

// Floats come as the bits of an f32, and integers as an s32.
PACKED Ints load(Stream stream, size_t pack, int type) {
  const uint8_t *at = pack_at(stream, pack, type);
  if (size_of(type) == 4) return load_words(at, stream.datablock_stride);
  if (size_of(type) == 1) {
    Bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return extend(__builtin_convertvector(bytes, Halves)) & (type == TYPE_U8 ? 0xFF : -1);
  }
  Halves halves;
  memcpy(&halves, at, sizeof halves);
  if (type == TYPE_F16) return (Ints)from_f16(halves);
  return type == TYPE_BF16 ? (Ints)((Words)extend(halves) << 16) : extend(halves);
}

// The reverse, but for bf16. An f16 is rounded, and an integer loses its high bits.
PACKED void store(Stream stream, size_t pack, int type, Ints x) {
  uint8_t *at = pack_at(stream, pack, type);
  if (type == TYPE_F16 || type == TYPE_F32) x = (Ints)with_one_nan((Floats)x);
  if (size_of(type) == 4) {
    store_words(at, stream.datablock_stride, x);
  } else if (size_of(type) == 2) {
    Halves halves = type == TYPE_F16 ? to_f16((Floats)x) : shorten(x);
    memcpy(at, &halves, sizeof halves);
  } else {
    Bytes bytes = __builtin_convertvector(shorten(x), Bytes);
    memcpy(at, &bytes, sizeof bytes);
  }
}

// ---- Element-wise operations

// What one sees. The compiler drops the loads of whatever it does not use.
typedef struct {
  Floats a, b, d; // src0, src1 or the scalar, and the old dst
  Ints i, j;      // the bits of a and b, or their values if they are integers
  int type;       // of dst
  int scalar, round;
  bool saturate;
} Lanes;

typedef Ints Operation(Lanes in);

PACKED void map_lanes(const Job *job, size_t lanes, int dst_type, int src_type,
                      Operation *operation) {
  Stream dst = job->dst, a = job->sources[0], b = job->sources[1], d = job->sources[2];
  int scalar = job->op->vector.scalar, round = job->op->vector.round;
  bool saturate = job->op->vector.saturate;
  // Taking both halves of a datablock in one step saves working out the second one's address.
  size_t step = PACK * max_u64(size_of(dst_type), size_of(src_type)) == DATABLOCK_BYTES / 2 ? 2 : 1;
  size_t steps = (uint8_t)lanes / PACK / step;
  for (int64_t left = job->part.repeats; left > 0; left--) {
#pragma GCC unroll 1
    for (size_t n = 0; n < steps; n++)
#pragma GCC unroll 2
      for (size_t half = 0; half < step; half++) {
        size_t pack = n * step + half;
        Ints i = load(a, pack, src_type), j = load(b, pack, src_type);
        Lanes in = {(Floats)i, (Floats)j, (Floats)load(d, pack, dst_type), i, j, dst_type, scalar,
                    round,     saturate};
        store(dst, pack, dst_type, operation(in));
      }
    dst = repeat_of(dst, 1), a = repeat_of(a, 1), b = repeat_of(b, 1), d = repeat_of(d, 1);
  }
}

PACKED void map(const Job *job, int dst_type, int src_type, Operation *operation) {
  map_lanes(job, job->lanes, dst_type, src_type, operation);
}
