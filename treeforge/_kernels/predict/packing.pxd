from libc.stdint cimport int32_t, uint8_t, uint32_t

cdef extern from "simd/walk.h":
    enum:
        MISSING_LEFT "TF_MISSING_LEFT"
        CATEGORICAL "TF_CATEGORICAL"
        FLAG_BITS "TF_FLAG_BITS"

cdef enum:
    MAX_RECORDS = 1 << 30  # of one tree, and of the trees that are walked together


# A categorical split is followed by its levels, in as many records as they need. If `key` is positive, they are a
# bit for each level up to `key`, which stands for all later ones and for a missing value.
# Otherwise they are a list of -key levels.
cdef struct PackedSplit:
    int32_t key  # see key_above; plus one if missing values go left, which wraps their key round to the smallest
    uint32_t test  # the feature, above the flags
    int32_t child[2]  # the number of records to advance, or for a leaf ~payload


cdef struct PackedTree:
    Py_ssize_t root
    double* thresholds  # for each record, from the root on

    # The Routing that it is packed from.
    Py_ssize_t n_splits, n_sets
    const int32_t* feature
    const double* threshold
    const uint8_t* missing_left
    const int32_t* n_levels
    const int32_t* levels


cdef class Payloads:
    cdef void write(self, Py_ssize_t index, const PackedTree* tree, int32_t* out) noexcept nogil


cdef class PackedForest:
    cdef readonly Py_ssize_t n_trees, n_features, n_records, total_depth
    cdef bint has_levels
    cdef PackedSplit* splits
    cdef PackedTree* trees  # and one more, whose root is the end
    cdef list owned


cdef void* allocate(list owner, Py_ssize_t n_bytes) except NULL
