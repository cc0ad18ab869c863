/* The gains of a vector of cuts, in float32 from the sums that they take of a sketch. */

INLINE int has_bytes(int kind) { return kind == TF_GINI || kind == TF_ENTROPY; }

typedef struct { ints taken; floats left_terms, right_terms; } class_sides;

INLINE void add_class(const int kind, class_sides *sides, ints left, ints whole) {
    sides->taken += left;
    sides->left_terms += class_term(kind, left), sides->right_terms += class_term(kind, whole - left);
}

/* The classes of several outputs count as those of one, which is as many times as heavy. That only scales the gains. */
INLINE floats score_classes(const int kind, class_sides sides, ints weight) {
    const ints rest = weight - sides.taken;
    if (kind == TF_ENTROPY) return sides.left_terms + sides.right_terms - (times_logarithm(sides.taken) + times_logarithm(rest));
    const floats t = to_floats(sides.taken), r = to_floats(rest);
    return (sides.left_terms * r + sides.right_terms * t) / (t * r);
}

/* The sides weigh `t` and `r`. The squares of all responses must then be divided by their product. */
INLINE floats score_response(const int kind, ints left, ints whole, floats t, floats r, floats origin, floats per_weight) {
    const floats own = to_floats(left), other = to_floats(whole - left), imbalance = own * r - other * t;
    if (kind == TF_SQUARES) return imbalance * imbalance;
    const floats mean = origin + to_floats(whole) * per_weight;
    return deviance(origin * t + own, mean * t, imbalance * per_weight) + deviance(origin * r + other, mean * r, imbalance * -per_weight);
}
