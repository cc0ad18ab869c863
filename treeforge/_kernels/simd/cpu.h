/* Which vector instructions this build and this processor have. A level is a place in TF_LEVEL_NAMES. */
#ifndef TREEFORGE_CPU_H
#define TREEFORGE_CPU_H

#include "compiler.h"

#if defined(__x86_64__)
#include <immintrin.h>
#ifdef _MSC_VER /* clang-cl's immintrin.h leaves out whatever the command line does not enable */
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <bmiintrin.h>
#include <bmi2intrin.h>
#include <avx512fintrin.h>
#include <avx512vlintrin.h>
#include <avx512bwintrin.h>
#include <avx512dqintrin.h>
#include <avx512vlbwintrin.h>
#include <avx512vldqintrin.h>
#endif

#define TF_X86 1
#define TF_TARGET_AVX2 TF_TARGET("avx2,bmi,bmi2,popcnt")
#define TF_TARGET_AVX512 TF_TARGET("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt")
#define TF_LEVEL_NAMES "off avx2 avx512"
enum { TF_PORTABLE, TF_AVX2, TF_AVX512 };

static inline int tf_has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

static inline int tf_widest_level(void) {
    const uint32_t popcnt_osxsave_avx = 1 << 23 | 1 << 27 | 1 << 28, bmi_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8;
    const uint32_t avx512_f_dq_bw_vl = 1 << 16 | 1 << 17 | 1 << 30 | 1u << 31, ymm = 0x06, zmm = 0xE0;
    if (!tf_has_all(tf_cpuid(1).c, popcnt_osxsave_avx)) return TF_PORTABLE;
    const uint32_t features = tf_cpuid(7).b, saved = tf_saved_registers();
    if (!tf_has_all(features, bmi_avx2_bmi2) || !tf_has_all(saved, ymm)) return TF_PORTABLE;
    return tf_has_all(features, avx512_f_dq_bw_vl) && tf_has_all(saved, zmm) ? TF_AVX512 : TF_AVX2;
}

#elif defined(__aarch64__)
#define TF_ARM 1
#define TF_LEVEL_NAMES "off neon"
enum { TF_PORTABLE, TF_NEON };
static inline int tf_widest_level(void) { return TF_NEON; } /* every 64-bit ARM has it */

#else
#define TF_LEVEL_NAMES "off"
enum { TF_PORTABLE };
static inline int tf_widest_level(void) { return TF_PORTABLE; }
#endif

#endif
