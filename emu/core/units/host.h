// The *host kernels*: the inner loops, of which the core holds a copy for each set of the host's
// instructions. Every copy gives the same bits. A machine fills its table once, when it is made.
#pragma once

#include "../npu.h"
#include "isa_generated.h"

struct Atomic;
struct Conversion;
struct Job;
struct Matrices;
struct Operands;
struct Product;

// The kernels that are plain C. The file that uses one makes its copies, with PER_SIMD.
#define PLAIN_KERNELS(X, simd)                                                                     \
  X(simd, scatter_rows, const struct Matrices *, uint8_t *dst, const uint8_t *src)                 \
  X(simd, load_fractals, const Op *, const struct Operands *plane, bool tags)                      \
  X(simd, load_tile, const Op *, const struct Operands *plane, uint64_t pad_value)                 \
  X(simd, gather_rows, uint8_t *dst, const uint8_t *src, int64_t rows, int64_t groups,             \
    int64_t group_stride)                                                                          \
  X(simd, convert_rows, const Op *, const struct Conversion *, uint8_t *results)                   \
  X(simd, combine, const Op *, struct Atomic, uint8_t *dst, const uint8_t *src, int64_t bytes)     \
  X(simd, compress, const Op *, const struct Operands *plane, const uint8_t *bits, uint64_t kept)  \
  X(simd, transpose_rows, const Op *, const struct Operands *plane, const struct Operands *data)   \
  X(simd, dequantise, const struct Job *)                                                          \
  X(simd, saturate_halves, uint16_t *halves, int64_t count, bool is_bf16)                          \
  X(simd, find_infinity, const uint8_t *halves, size_t count, uint16_t *found)

#define DECLARE_COPY(simd, name, ...) void name##_##simd(__VA_ARGS__);
PLAIN_KERNELS(DECLARE_COPY, PORTABLE)
PLAIN_KERNELS(DECLARE_COPY, AVX2)
PLAIN_KERNELS(DECLARE_COPY, AVX512)

typedef void Multiply(const struct Product *, uint8_t *scratch);

#define KERNEL_FIELD(simd, name, ...) void (*name)(__VA_ARGS__);
typedef struct {
  PLAIN_KERNELS(KERNEL_FIELD, )
  Multiply *multiply_floats, *multiply_integers;
  const struct Kernels *vector;
} HostKernels;

// The fastest of each kernel that this host can run, using nothing wider than `widest`.
HostKernels choose_host_kernels(NpuSimd widest);
