// exp, ln and the two estimates, on f32. They use no fused multiply-add and no library, so the
// bits are the same on every host.
#pragma once

#include "pack.h"

#define INF __builtin_inff()

// ln 2 in two parts. The first is short, so its product with an exponent is exact.
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f

// To nearest even, below 2^22 in magnitude: next to this constant, floats are whole numbers.
PACKED Floats nearest_whole(Floats x) { return x + 0x1.8p23f - 0x1.8p23f; }

// x = fraction * 2^exponent, with the fraction in [lowest, 2 * lowest), for finite x > 0.
typedef struct {
  Floats fraction;
  Ints exponent;
} Split;

PACKED Split split(Floats x, float lowest) {
  // A subnormal's bits, read as an integer, are its value times 2^149.
  Ints subnormal = x < 0x1p-126f;
  Words bits = (Words)choose(subnormal, to_floats((Ints)x), x) - f32_to_bits(lowest);
  return (Split){(Floats)((bits & 0x7FFFFF) + f32_to_bits(lowest)),
                 ((Ints)bits >> 23) - (subnormal & 149)};
}

// exp(x) = 2^n * exp(r), with r = x - n ln 2 at most ln 2 / 2 in magnitude.
PACKED Floats exponential(Floats x) {
  Ints vanishes = x < -104.0f, in_range = (x < 89.0f) & ~vanishes;
  Floats safe = (Floats)((Ints)x & in_range);
  Floats n = nearest_whole(safe * 0x1.715476p0f);
  Floats high = safe - n * LN2_HIGH, low = n * LN2_LOW, r = high - low, square = r * r;
  // A minimax fit of (exp(r) - 1 - r) / r^2
  Floats series = (0.5f + r * 0x1.555556p-3f) + square * (0x1.5554e6p-5f + r * 0x1.111094p-7f) +
                  square * square * (0x1.6d4f14p-10f + r * 0x1.a19c5cp-13f);
  // Out of range all the other terms are zero, so the first one can be the result: 0, inf or NaN.
  Floats first = choose(in_range, floats(1.0f), (Floats)((Ints)(x + INF) & ~vanishes));
  return scaled(first + (high + (square * series - low)), truncated(n));
}

// ln(x) = n ln 2 + ln(1 + f), and ln(1 + f) = 2 atanh(s) for s = f / (2 + f).
PACKED Floats logarithm(Floats x) {
  Split parts = split(x, 0x1.6a09e6p-1f);
  Floats n = to_floats(parts.exponent), f = parts.fraction - 1.0f;
  Floats s = f / (2.0f + f), z = s * s, w = z * z, half_square = 0.5f * f * f;
  // 2 atanh(s) / s - 2, to the first term that is too small to matter
  Floats series = z * (2.0f / 3 + w * (2.0f / 7)) + w * (2.0f / 5 + w * (2.0f / 9));
  Floats result = s * (half_square + series) + n * LN2_LOW - half_square + f + n * LN2_HIGH;
  Floats special = choose(x == 0.0f, floats(-INF), (Floats)((Ints)x | (x < 0.0f)));
  return choose((x > 0.0f) & (x < INF), result, special);
}

// The hardware looks up 9 bits of the fraction, and takes the middle of that interval.
PACKED Floats interval_middle(Floats fraction, int dropped_bits) {
  return (Floats)(((Ints)fraction & -(1 << dropped_bits)) | 1 << (dropped_bits - 1));
}

PACKED Floats reciprocal_estimate(Floats x) {
  Floats size = magnitude(x);
  Split parts = split(size, 0.5f);
  Floats steps = nearest_whole(256.0f / interval_middle(parts.fraction, 15));
  Floats result = scaled(steps, -8 - parts.exponent);
  Ints ordinary = (size > 0.0f) & (size < INF);
  return choose(ordinary, (Floats)((Ints)result | sign_bit(x)), 1.0f / x);
}

PACKED Floats inverse_root_estimate(Floats x) {
  Split parts = split(x, 0.5f);
  Ints odd = parts.exponent & 1;
  Floats middle = interval_middle(parts.fraction, 16) * power_of_two(-odd);
  Floats steps = nearest_whole(256.0f / square_root(middle));
  Floats result = steps * power_of_two(-8 - ((parts.exponent + odd) >> 1));
  return choose((x > 0.0f) & (x < INF), result, (Floats)((Ints)(1.0f / x) | (x < 0.0f)));
}
