// Tells NaN and inf from finite values, in any element type.
#pragma once

#include "handler.h"
#include "numbers.h"

typedef enum { FLOAT_FINITE, FLOAT_INFINITE, FLOAT_NAN, FLOAT_CLASSES } FloatClass;

static inline uint16_t load_u16(const uint8_t *bytes) {
  uint16_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static inline uint32_t load_u32(const uint8_t *bytes) {
  uint32_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static inline bool is_float(int type) {
  return type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_F32;
}

// All the bits of the exponent.
static inline uint32_t infinity_bits(int type) {
  return type == TYPE_F32 ? F32_INFINITY : type == TYPE_F16 ? F16_INFINITY : F32_INFINITY >> 16;
}

// Of the low bits of a register. An integer is always finite.
static inline FloatClass float_class(uint64_t bits, int type) {
  if (!is_float(type)) return FLOAT_FINITE;
  uint32_t magnitude = bits & (type == TYPE_F32 ? F32_MAGNITUDE : F16_SIGN - 1);
  if (magnitude < infinity_bits(type)) return FLOAT_FINITE;
  return magnitude == infinity_bits(type) ? FLOAT_INFINITE : FLOAT_NAN;
}

static inline FloatClass float_class_at(const uint8_t *element, int type) {
  if (!is_float(type)) return FLOAT_FINITE;
  return float_class(type == TYPE_F32 ? load_u32(element) : load_u16(element), type);
}

static inline bool any_non_finite(const uint8_t *bytes, size_t length, int type) {
  uint32_t exponent = infinity_bits(type), found = 0;
  if (type == TYPE_F32)
    for (size_t at = 0; at + 4 <= length; at += 4)
      found |= (load_u32(bytes + at) & exponent) == exponent;
  else if (is_float(type))
    for (size_t at = 0; at + 2 <= length; at += 2)
      found |= (load_u16(bytes + at) & exponent) == exponent;
  return found;
}

static inline bool is_total(const Op *op) { return op_row(op)->shape == SHAPE_TOTAL; }

// A vector instruction that adds in f16, where a sum of ordinary values can pass 65504.
static inline bool sums_halves(const Op *op) {
  int operation = op_row(op)->operation;
  return op->dst_type == TYPE_F16 &&
         (is_total(op) || operation == OPERATION_ADD || operation == OPERATION_SUM ||
          operation == OPERATION_MLA || operation == OPERATION_MADD);
}
