/* Logarithms in float32. They serve only bounds and sketches, which allow for their errors. That of zero is finite. */

/* To within 2e-7. */
INLINE floats logarithm(floats x) {
    ints exponent = ((ints)x - 0x3F3504F3) >> 23; /* the root of a half */
    floats u = (floats)((wrapping)x - ((wrapping)exponent << 23)) - 1, u2 = u * u;
    floats even = 1.00000325f + u2 * (0.33303299f + u2 * (0.20604666f + u2 * 0.11827518f));
    return to_floats(exponent) * 0.69314718f + (u * even - u2 * (0.50001965f + u2 * (0.24881340f + u2 * 0.18901983f)));
}

/* x log2(x), to within x / 8000. */
INLINE floats times_logarithm(ints whole) {
    floats x = to_floats(whole), m = (floats)(((ints)x & 0x7FFFFF) | 0x3F800000);
    floats of_mantissa = -2.49835315f + m * (4.02921139f + m * (-2.07833517f + m * (0.62603218f - m * 0.07844068f)));
    return x * (to_floats(((ints)x >> 23) - 127) + of_mantissa);
}

/* found * ln(found / expected) - excess, where `excess` is their difference. Where they are close, the series of the
 * logarithm goes without its first term, which would cancel. */
INLINE floats deviance(floats found, floats expected, floats excess) {
    expected += 1e-20f;
    ints doublings = (ints)((wrapping)higher(found, expected * 0x1p-40f) - (wrapping)expected + (1 << 22)) >> 23;
    mask is_close = equal(doublings, splat(0));
    floats near = (floats)((wrapping)expected + ((wrapping)doublings << 23));
    floats s = (floats)pick(is_close, (ints)excess, (ints)(found - near)) / (found + near), s2 = s * s;
    floats first = (floats)pick(is_close, (ints)(s * excess), (ints)(found * (to_floats(doublings) * 0.69314718f + 2 * s) - excess));
    return higher(first + found * s * s2 * (2 / 3.0f + s2 * (2 / 5.0f + s2 * (2 / 7.0f))), (floats){0});
}
