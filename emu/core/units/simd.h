// The host's vector instructions. Every file is compiled for the baseline; a function that needs
// more says so with a TARGET_ attribute, and is called only through the table of host.h.
#pragma once

#include "../npu.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define HAVE_X86_SIMD 1
#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))
#define TARGET_AVX512 __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512dq")))
#else
#define HAVE_X86_SIMD 0
#endif

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

// GCC has these instructions since version 11.
#if HAVE_X86_SIMD && __has_include(<avxvnniintrin.h>)
#define HAVE_AVX_VNNI 1
#else
#define HAVE_AVX_VNNI 0
#endif
