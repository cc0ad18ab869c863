/* All that the kernels ask of a compiler beyond C11. setup.py compiles this file first, to refuse an unfit one early. */
#ifndef TREEFORGE_COMPILER_H
#define TREEFORGE_COMPILER_H

#include <stdint.h>

/* clang-cl has GCC's extensions, but does not define __GNUC__. */
#if !(defined(__clang__) ? __clang_major__ >= 13 : __GNUC__ >= 10)
#error "This compiler is too old, or lacks GCC's vector extensions."
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __ASSOCIATIVE_MATH__ || __RECIPROCAL_MATH__
#error "Fast math loses missing values and changes results. Take -ffast-math, -Ofast and their like out of CFLAGS."
#elif __FLT_EVAL_METHOD__ == 2
#error "The x87 unit rounds twice, which changes results. Add -msse2 -mfpmath=sse to CFLAGS."
#endif

#define TF_ALWAYS_INLINE static inline __attribute__((always_inline))
#define TF_NEVER_INLINE __attribute__((noinline))
#define TF_TARGET(features) __attribute__((target(features)))
#define TF_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define TF_MAY_ALIAS __attribute__((may_alias))
#define TF_VECTOR(bytes) __attribute__((vector_size(bytes)))

#define tf_convert(vector, type) __builtin_convertvector(vector, type)
#define tf_rarely(condition) __builtin_expect(condition, 0)
#define tf_prefetch(address) __builtin_prefetch(address)
#define tf_prefetch_far(address) __builtin_prefetch(address, 0, 2) /* into the second level of cache */

/* The counts of zeros are undefined for 0. */
#define tf_count_ones(bits) __builtin_popcount(bits)
#define tf_count_ones64(bits) __builtin_popcountll(bits)
#define tf_trailing_zeros(bits) __builtin_ctz(bits)
#define tf_trailing_zeros64(bits) __builtin_ctzll(bits)
#define tf_leading_zeros64(bits) __builtin_clzll(bits)

/* The upper half of a 128-bit product. */
static inline uint32_t tf_multiply_high(uint64_t a, uint32_t b) {
#ifdef __SIZEOF_INT128__
    return (unsigned __int128)a * b >> 64;
#else
    return ((a >> 32) * b + ((a & UINT32_MAX) * b >> 32)) >> 32;
#endif
}

#ifdef _MSC_VER
/* Microsoft's forms of these call into a DLL, which no inner loop can afford. setup.py puts this file before all. */
#define _USE_MATH_DEFINES
#include <math.h>
#undef isnan
#undef isinf
#undef isfinite
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#endif

#ifdef __x86_64__
/* __builtin_cpu_supports needs a run-time library that Microsoft's linker does not know of. */
typedef struct { uint32_t a, b, c, d; } tf_registers;

static inline tf_registers tf_cpuid(uint32_t leaf) {
    tf_registers r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
    return r;
}

/* A bit for each group of registers that the operating system keeps for a thread. */
static inline uint32_t tf_saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

#endif
