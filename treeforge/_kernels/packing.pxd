from libc.stdint cimport int32_t, uint32_t

cdef enum:
    MISSING_LEFT = 1
    CATEGORICAL = 2
    FLAG_BITS = 2


# A categorical split is followed by its levels, in as many records as they need. If `key` is positive, they are a
# bit for each level up to `key`, which stands for all later ones and for a gap. Otherwise, a list of -key levels.
cdef struct Split:
    int32_t key  # see key_above; plus one if gaps go left, which wraps their key round to the smallest
    uint32_t test  # the feature, above the flags
    int32_t child[2]  # the number of records to skip, or for a leaf ~payload


cdef struct PackedTree:
    Py_ssize_t root
    const double* thresholds  # by record, from the root


cdef class PackedForest:
    cdef readonly Py_ssize_t n_trees, n_features, total_depth
    cdef bint has_levels
    cdef Split* splits
    cdef PackedTree* trees  # and one more, whose root is the end
    cdef list routings, owned
