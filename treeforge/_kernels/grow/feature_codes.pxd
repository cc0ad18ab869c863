from libc.stdint cimport int32_t, uint8_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.constant_features cimport ConstantFeatures
from treeforge._kernels.grow.level_orders cimport LevelOrders
from treeforge._kernels.grow.levels cimport Levels
from treeforge._kernels.grow.split_search cimport SplitSearch
from treeforge._kernels.grow.subtree_codes cimport SubtreeCodes
from treeforge._kernels.simd.vectors cimport Draw, Field
from treeforge._kernels.table.columns cimport Columns

# The rows for each level from which a forest's node orders the levels by its own targets. With fewer, that overfits.
cdef enum:
    TRUSTED_ROWS = 100
    TRUSTED_TELLING_ROWS = 16  # for levels that explain half of the variance or more
    FEW_ROWS = 2 * TRUSTED_TELLING_ROWS - 1  # so no node of up to so many does


cdef struct Feature:
    const uint8_t* by_column  # its rank codes, or NULL
    const uint8_t* by_row
    int32_t n_levels, mask
    uint8_t width, has_missing, shift  # the last is for `by_row`
    signed char direction


cdef class FeatureCodes(Workspace):
    cdef Columns columns
    cdef SplitSearch search
    cdef Levels levels
    cdef LevelOrders level_orders  # None for a single tree that seeks the best cuts
    cdef object ranks
    cdef Feature* features
    cdef void** code_values  # of each feature, for random thresholds
    cdef bint has_singles
    cdef SubtreeCodes subtree  # None where a row has too many codes to carry along
    cdef Field* fields  # of each feature, in the subtree's words
    cdef size_t row_pitch
    cdef int by_row_rows
    cdef bint random_thresholds
    cdef double* values

    cdef uint64_t node_seed
    cdef const int32_t* rows
    cdef int n

    cdef void visit(self, const int32_t* rows, int start, int n, uint64_t seed) noexcept nogil
    cdef int try_feature(self, int32_t feature, int draw) except -1 nogil
    cdef int queue_features(self, const Draw* draws, int n_draws, ConstantFeatures constants) noexcept nogil
    cdef int32_t order_few_rows(self, int32_t feature, int draw, int32_t* codes) except -1 nogil
