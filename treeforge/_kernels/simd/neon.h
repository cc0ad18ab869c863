/* Two things that AVX2 has an instruction for and NEON does not. Both the fit and the walk use them. */
#ifndef TREEFORGE_NEON_H
#define TREEFORGE_NEON_H

#include <arm_neon.h>

#include "compiler.h"

/* A bit for each lane of a mask, whose lanes are all ones or all zeros. */
TF_ALWAYS_INLINE unsigned tf_neon_lane_bits(uint32x4_t mask) { return vaddvq_u32(mask & (uint32x4_t){1, 2, 4, 8}); }

/* For each set of lanes, the numbers of their bytes, and how many lanes they are. */
enum { TF_LANE0 = 0x03020100, TF_LANE1 = 0x07060504, TF_LANE2 = 0x0B0A0908, TF_LANE3 = 0x0F0E0D0C };
static const uint32x4_t TF_NEON_BYTES[16] = {
    {0},                  {TF_LANE0},                     {TF_LANE1},                     {TF_LANE0, TF_LANE1},
    {TF_LANE2},           {TF_LANE0, TF_LANE2},           {TF_LANE1, TF_LANE2},           {TF_LANE0, TF_LANE1, TF_LANE2},
    {TF_LANE3},           {TF_LANE0, TF_LANE3},           {TF_LANE1, TF_LANE3},           {TF_LANE0, TF_LANE1, TF_LANE3},
    {TF_LANE2, TF_LANE3}, {TF_LANE0, TF_LANE2, TF_LANE3}, {TF_LANE1, TF_LANE2, TF_LANE3}, {TF_LANE0, TF_LANE1, TF_LANE2, TF_LANE3},
};
static const uint8_t TF_NEON_COUNTS[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};

/* Moves the chosen lanes to the front. */
TF_ALWAYS_INLINE uint32x4_t tf_neon_compress(unsigned bits, uint32x4_t v) {
    return (uint32x4_t)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)TF_NEON_BYTES[bits]);
}

#endif
