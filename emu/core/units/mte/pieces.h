// Fixed-size loops that MTE and the cube share. They are plain C that compilers vectorise, so
// PER_SIMD compiles their callers once for each instruction set.
#pragma once

#include "../host.h"
#include "../numbers.h"
#include "../simd.h"

// Defines the copies of a host kernel (see host.h) from an ALWAYS_INLINE function `name`. The
// arguments may use `simd`, which is a constant in each copy.
#define SIMD_COPY(target, level, name, parameters, arguments)                                      \
  target void name##_##level parameters {                                                          \
    const NpuSimd simd __attribute__((unused)) = NPU_SIMD_##level;                                 \
    name arguments;                                                                                \
  }
#if HAVE_X86_SIMD
#define PER_SIMD(name, parameters, arguments)                                                      \
  SIMD_COPY(, PORTABLE, name, parameters, arguments)                                               \
  SIMD_COPY(TARGET_AVX2, AVX2, name, parameters, arguments)                                        \
  SIMD_COPY(TARGET_AVX512, AVX512, name, parameters, arguments)                                    \
  void name##_PORTABLE parameters
#else
#define PER_SIMD(name, parameters, arguments)                                                      \
  SIMD_COPY(, PORTABLE, name, parameters, arguments) void name##_PORTABLE parameters
#endif

// Unroll a loop completely, or leave it whole: clang does not vectorise these once unrolled.
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#define VECTORISED _Pragma("clang loop unroll(disable)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#define VECTORISED
#endif

// GCC unrolls a short loop before it tries to vectorise it, and then gives up on a long body.
#ifdef __clang__
#define NOT_UNROLLED VECTORISED
#else
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#endif

// The elements that a conversion takes at a time.
enum { PIECE = 16 };

#if HAVE_X86_SIMD
TARGET_AVX2 static inline void widen_f16_avx2(float *dst, const __m128i *src) {
  for (int i = 0; i < 2; i++)
    _mm256_storeu_ps(dst + 8 * i, _mm256_cvtph_ps(_mm_loadu_si128(src + i)));
}

TARGET_AVX512 static inline void widen_f16_avx512(float *dst, const void *src) {
  _mm512_storeu_ps(dst, _mm512_cvtph_ps(_mm256_loadu_si256(src)));
}

TARGET_AVX2 static inline void narrow_f16_avx2(__m128i *dst, const float *src) {
  for (int i = 0; i < 2; i++)
    _mm_storeu_si128(dst + i,
                     _mm256_cvtps_ph(_mm256_loadu_ps(src + 8 * i), _MM_FROUND_TO_NEAREST_INT));
}

TARGET_AVX512 static inline void narrow_f16_avx512(void *dst, const float *src) {
  _mm256_storeu_si256(dst, _mm512_cvtps_ph(_mm512_loadu_ps(src), _MM_FROUND_TO_NEAREST_INT));
}
#endif

// Which NaN comes out depends on the path.
ALWAYS_INLINE void widen_f16(NpuSimd simd, float *dst, const uint16_t *src) {
#if HAVE_X86_SIMD
  if (simd == NPU_SIMD_AVX512) return widen_f16_avx512(dst, src);
  if (simd == NPU_SIMD_AVX2) return widen_f16_avx2(dst, (const __m128i *)src);
#endif
  (void)simd;
#if defined(__aarch64__)
  for (int i = 0; i < PIECE; i += 4)
    vst1q_f32(dst + i, vcvt_f32_f16((float16x4_t)vld1_u16(src + i)));
#else
  for (int i = 0; i < PIECE; i++)
    dst[i] = f16_to_f32(src[i]);
#endif
}

// A NaN in `src` must be F32_NAN, or the paths would differ.
ALWAYS_INLINE void narrow_f16(NpuSimd simd, uint16_t *dst, const float *src) {
#if HAVE_X86_SIMD
  if (simd == NPU_SIMD_AVX512) return narrow_f16_avx512(dst, src);
  if (simd == NPU_SIMD_AVX2) return narrow_f16_avx2((__m128i *)dst, src);
#endif
  (void)simd;
#if defined(__aarch64__)
  for (int i = 0; i < PIECE; i += 4)
    vst1_u16(dst + i, (uint16x4_t)vcvt_f16_f32(vld1q_f32(src + i)));
#else
  for (int i = 0; i < PIECE; i++)
    dst[i] = f32_to_f16(src[i]);
#endif
}

// Compilers turn a memcpy of one datablock into narrow moves, and a longer one into a slow string
// instruction.
ALWAYS_INLINE void copy_datablocks(void *restrict dst, const void *restrict src, const int count) {
  typedef uint64_t Datablock __attribute__((vector_size(DATABLOCK_BYTES), aligned(1)));
  UNROLLED for (int i = 0; i < count; i++)((Datablock *)dst)[i] = ((const Datablock *)src)[i];
}

ALWAYS_INLINE void copy_fractal(uint8_t *restrict dst, const uint8_t *restrict src) {
  copy_datablocks(dst, src, FRACTAL_ROWS);
}
