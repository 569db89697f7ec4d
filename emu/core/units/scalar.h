// The scalar unit's arithmetic, where it is more than one C operator.
#pragma once

#include "handler.h"
#include "numbers.h"

// As in RV64IM, the one overflowing division wraps.
static inline int64_t scalar_div(int64_t a, int64_t b) {
  return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

static inline int64_t scalar_rem(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static inline int64_t scalar_ceil_div(int64_t a, int64_t b) {
  return scalar_div(a, b) + (scalar_rem(a, b) != 0 && (a < 0) == (b < 0));
}

static inline int64_t scalar_load(const uint8_t *at, unsigned type) {
#define LOAD_AS(c_type)                                                                            \
  __extension__({                                                                                  \
    c_type value;                                                                                  \
    memcpy(&value, at, sizeof value);                                                              \
    value;                                                                                         \
  })
  switch (type) {
  case TYPE_S8: return LOAD_AS(int8_t);
  case TYPE_U8: return LOAD_AS(uint8_t);
  case TYPE_S16: return LOAD_AS(int16_t);
  case TYPE_F16:
  case TYPE_BF16:
  case TYPE_U16: return LOAD_AS(uint16_t);
  case TYPE_S32: return LOAD_AS(int32_t);
  case TYPE_F32:
  case TYPE_U32: return LOAD_AS(uint32_t);
  default: return LOAD_AS(int64_t);
  }
#undef LOAD_AS
}

// Each size has a case of its own, so that it is one move and not a call.
static inline void scalar_store(uint8_t *at, int64_t value, unsigned size) {
  switch (size) {
  case 1: memcpy(at, &value, 1); break;
  case 2: memcpy(at, &value, 2); break;
  case 4: memcpy(at, &value, 4); break;
  default: memcpy(at, &value, 8);
  }
}

int64_t scalar_convert(int64_t bits, unsigned dst_type, unsigned src_type);
