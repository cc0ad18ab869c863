from libc.stdint cimport int32_t, int64_t, uint8_t

from treeforge._kernels.common.workspace cimport Workspace


cdef struct Stretch:  # of the tree's rows
    int32_t start, stop


cdef class ConstantFeatures(Workspace):
    cdef Py_ssize_t n_features
    cdef Stretch node
    cdef Stretch* constant_in  # for each feature, the last node in which it was found constant

    cdef const int32_t[::1] row_features  # a sparse table by row
    cdef const int64_t[::1] row_starts
    cdef int survey_rows
    cdef Stretch surveyed
    cdef uint8_t* stamps  # the features that the surveyed rows have bear `stamp`
    cdef uint8_t stamp
    cdef bint is_surveyed

    cdef void start_tree(self) noexcept nogil
    cdef void visit(self, const int32_t* rows, int start, int n) noexcept nogil


cdef inline bint holds(Stretch outer, Stretch inner) noexcept nogil:
    return (outer.start <= inner.start) & (inner.stop <= outer.stop)


cdef inline bint is_empty(ConstantFeatures known, int32_t feature) noexcept nogil:
    return known.is_surveyed and known.stamps[feature] != known.stamp


cdef inline bint is_constant(ConstantFeatures known, int32_t feature) noexcept nogil:
    return is_empty(known, feature) or holds(known.constant_in[feature], known.node)
