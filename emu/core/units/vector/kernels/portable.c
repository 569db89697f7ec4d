// Packs of four lanes in C, which compilers turn into SSE2 or NEON.
#define PACK 4
#define TARGET
#define HOST_KERNELS PORTABLE_KERNELS
#include "all.h"

PACKED Ints load_words(const uint8_t *at, int64_t datablock_stride) {
  (void)datablock_stride;
  Ints x;
  memcpy(&x, at, sizeof x);
  return x;
}

PACKED void store_words(uint8_t *at, int64_t datablock_stride, Ints x) {
  (void)datablock_stride;
  memcpy(at, &x, sizeof x);
}

PACKED Ints extend(Halves x) { return __builtin_convertvector(x, Ints); }
PACKED Halves shorten(Ints x) { return __builtin_convertvector(x, Halves); }

#if defined(__aarch64__)
PACKED Floats from_f16(Halves x) { return (Floats)vcvt_f32_f16((float16x4_t)x); }
PACKED Halves to_f16(Floats x) { return (Halves)vcvt_f16_f32((float32x4_t)x); }
#else
// This and the next are f16_to_f32 and f32_to_f16 without their branches.
PACKED Floats from_f16(Halves x) {
  Ints bits = extend(x), size = bits & (F16_SIGN - 1);
  Ints rebias = choose_ints(size >= F16_INFINITY, ints((255 - 31) << 23), ints((127 - 15) << 23));
  Floats value = choose(size < 0x400, to_floats(size) * 0x1p-24f, (Floats)((size << 13) + rebias));
  return (Floats)((Ints)value | (bits & INT32_MIN));
}

PACKED Halves to_f16(Floats x) {
  Floats size = magnitude(x);
  Ints bits = (Ints)size;
  Ints normal = (bits - ((127 - 15) << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
  Ints subnormal = (Ints)(size + 0.5f) - (Ints)floats(0.5f);
  Ints special = choose_ints(x == x, ints(F16_INFINITY), ints(F16_NAN));
  Ints finite = choose_ints(size < 0x1p-14f, subnormal, normal);
  return shorten(choose_ints(size < 0x1p16f, finite, special) | sign_bit(x) >> 16);
}
#endif

PACKED Floats square_root(Floats x) {
  return (Floats){__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
                  __builtin_sqrtf(x[3])};
}

PACKED Floats even_lanes(Floats low, Floats high) {
  return (Floats){low[0], low[2], high[0], high[2]};
}

PACKED Floats odd_lanes(Floats low, Floats high) {
  return (Floats){low[1], low[3], high[1], high[3]};
}

PACKED unsigned to_lane_bits(Ints condition) {
  Ints bits = condition & (Ints){1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
}

PACKED Ints from_lane_bits(unsigned bits) { return (ints(bits) & (Ints){1, 2, 4, 8}) != 0; }
