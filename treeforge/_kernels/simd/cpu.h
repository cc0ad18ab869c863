/* Which vector instructions this build and this processor have. */
#ifndef TREEFORGE_CPU_H
#define TREEFORGE_CPU_H

enum { TF_PORTABLE, TF_AVX2, TF_AVX512 };

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define TF_X86 1
#define TF_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TF_TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt")))

static inline int tf_widest_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return TF_PORTABLE;
    int has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                     __builtin_cpu_supports("avx512vl");
    return has_avx512 ? TF_AVX512 : TF_AVX2;
}
#else
#define TF_X86 0
static inline int tf_widest_level(void) { return TF_PORTABLE; }
#endif

#endif
