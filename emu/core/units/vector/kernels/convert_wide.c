// The conversions that do not fit 32-bit lanes.
#include "../../numbers.h"
#include "kernels.h"

// magnitude / 2^shift, rounded for a number of that sign.
static uint64_t shift_and_round(uint64_t magnitude, unsigned shift, bool negative, int round) {
  if (!shift) return magnitude;
  uint64_t kept = magnitude >> shift, lost = magnitude - (kept << shift),
           half = 1ull << (shift - 1);
  switch (round) {
  case ROUND_RINT: return kept + (lost + (kept & 1) > half);
  case ROUND_FLOOR: return kept + (lost && negative);
  case ROUND_CEIL: return kept + (lost && !negative);
  case ROUND_AWAY: return kept + (lost >= half);
  default: return kept;
  }
}

static float integer_to_f32(int64_t value, int round) {
  uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
  unsigned shift = magnitude >> 24 ? 40 - __builtin_clzll(magnitude) : 0;
  float result = shift_and_round(magnitude, shift, value < 0, round) << shift;
  return value < 0 ? -result : result;
}

static int64_t f32_to_s64(float value, int round) {
  if (value != value) return 0;
  if (value >= 0x1p63f) return INT64_MAX;
  if (value <= -0x1p63f) return INT64_MIN;
  uint32_t bits = f32_to_bits(value) & F32_MAGNITUDE, exponent = bits >> 23;
  if (exponent >= 127 + 23) return value;
  uint64_t significand = (bits & 0x7FFFFF) | (exponent != 0) << 23;
  int64_t magnitude =
      shift_and_round(significand, min_u64(127 + 23 - exponent, 63), value < 0, round);
  return value < 0 ? -magnitude : magnitude;
}

// The low 64 bits of a finite float that is too large for an s64, and so is a whole number.
static int64_t low_bits(float value) {
  uint32_t bits = f32_to_bits(value), shift = (bits >> 23 & 0xFF) - (127 + 23);
  uint64_t magnitude = shift < 64 ? (uint64_t)((bits & 0x7FFFFF) | 0x800000) << shift : 0;
  return value < 0 ? -magnitude : magnitude;
}

static int64_t float_as_s64(const Op *op, float value) {
  uint32_t magnitude = f32_to_bits(value) & F32_MAGNITUDE;
  bool wraps = op->vector.wrap && magnitude >= f32_to_bits(0x1p63f) && magnitude < F32_INFINITY;
  return wraps ? low_bits(value) : f32_to_s64(value, op->vector.round);
}

static void convert_lane(const Op *op, uint8_t *to, const uint8_t *from) {
  int round = op->vector.round;
  int64_t value = op->src_type == TYPE_F32   ? float_as_s64(op, *(const float *)from)
                  : op->src_type == TYPE_S32 ? *(const int32_t *)from
                                             : *(const int64_t *)from;
  switch (op->dst_type) {
  case TYPE_F32: *(float *)to = integer_to_f32(value, round); break;
  case TYPE_S32:
    *(int32_t *)to = op->vector.wrap ? value : max_i64(INT32_MIN, min_i64(value, INT32_MAX));
    break;
  default: *(int64_t *)to = value;
  }
}

void convert_wide(const Job *job) {
  const Op *op = job->op;
  for (int64_t r = 0; r < job->part.repeats; r++)
    for (unsigned lane = 0; lane < job->lanes; lane++)
      convert_lane(op, byte_at(repeat_of(job->dst, r), lane * op->dst_size),
                   byte_at(repeat_of(job->sources[0], r), lane * op->src_size));
}
