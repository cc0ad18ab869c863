/* The routines of walk.h, for this architecture's vector instructions. */
#include "simd/walk.h"

#if TF_X86 || TF_ARM
#if TF_X86
#include "simd/walk_avx2.h"
#else
#include "simd/walk_neon.h"
#endif
#include "simd/walk_steps.h"

const tf_steps tf_steps_native = {prepare, descend, advance};
#endif
