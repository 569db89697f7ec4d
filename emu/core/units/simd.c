#include "simd.h"

#if HAVE_X86_SIMD
#include <cpuid.h>

// Older compilers' __builtin_cpu_supports does not know F16C.
static bool has_f16c(void) {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

NpuSimd npu_best_simd(void) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c())
    return NPU_SIMD_PORTABLE;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
  return has_avx512 ? NPU_SIMD_AVX512 : NPU_SIMD_AVX2;
}
#else
NpuSimd npu_best_simd(void) { return NPU_SIMD_PORTABLE; }
#endif
