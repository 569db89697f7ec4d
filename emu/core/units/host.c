#include "host.h"

#include "cube/product.h"
#include "simd.h"
#include "vector/kernels/kernels.h"

#define KERNEL_ENTRY(simd, name, ...) .name = name##_##simd,
#define KERNELS_OF(simd, floats, integers)                                                         \
  (HostKernels) { PLAIN_KERNELS(KERNEL_ENTRY, simd) floats, integers, &simd##_KERNELS }

#if HAVE_X86_SIMD
#include <cpuid.h>

// Older compilers' __builtin_cpu_supports knows neither of these two.
static bool has_f16c(void) {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

static bool has_avx_vnni(void) {
  unsigned eax, ebx, ecx, edx;
  return HAVE_AVX_VNNI && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 4 & 1;
}

static unsigned find_simd(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c())
    return 1 << NPU_SIMD_PORTABLE;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
  return 1 << NPU_SIMD_PORTABLE | 1 << NPU_SIMD_AVX2 | has_avx_vnni() << NPU_SIMD_AVX_VNNI |
         has_avx512 << NPU_SIMD_AVX512;
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static unsigned find_simd(void) {
  bool has_dotprod = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
  return 1 << NPU_SIMD_PORTABLE | has_dotprod << NPU_SIMD_DOTPROD;
}
#elif defined(__ARM_FEATURE_DOTPROD) && defined(__aarch64__)
static unsigned find_simd(void) { return 1 << NPU_SIMD_PORTABLE | 1 << NPU_SIMD_DOTPROD; }
#else
static unsigned find_simd(void) { return 1 << NPU_SIMD_PORTABLE; }
#endif

// The host is asked once, because in a virtual machine that would slow a small launch.
static unsigned host_simd;
__attribute__((constructor)) static void remember_simd(void) { host_simd = find_simd(); }

bool npu_has_simd(NpuSimd simd) { return host_simd >> simd & 1; }

HostKernels choose_host_kernels(NpuSimd widest) {
  HostKernels kernels = KERNELS_OF(PORTABLE, multiply_floats_portable, multiply_integers_portable);
  unsigned usable __attribute__((unused)) = host_simd & ((2u << widest) - 1);
#if defined(__aarch64__)
  if (usable & 1 << NPU_SIMD_DOTPROD) kernels.multiply_integers = multiply_integers_dotprod;
#endif
#if HAVE_X86_SIMD
  if (usable & 1 << NPU_SIMD_AVX2)
    kernels = KERNELS_OF(AVX2, multiply_floats_avx2, multiply_integers_avx2);
#if HAVE_AVX_VNNI
  if (usable & 1 << NPU_SIMD_AVX_VNNI) kernels.multiply_integers = multiply_integers_avx_vnni;
#endif
  if (usable & 1 << NPU_SIMD_AVX512) {
    // The few AVX-512 hosts without VNNI multiply integers just as fast with AVX2.
    Multiply *integers =
        __builtin_cpu_supports("avx512vnni") ? multiply_integers_avx512 : kernels.multiply_integers;
    kernels = KERNELS_OF(AVX512, multiply_floats_avx512, integers);
  }
#endif
  return kernels;
}
