from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.simd.vectors cimport Stretch


cdef class ConstantFeatures(Workspace):
    cdef Py_ssize_t n_features
    cdef Stretch node
    cdef Stretch* constant_in  # for each feature, the last node in which it was found constant

    cdef void start_tree(self) noexcept nogil
    cdef void visit(self, int start, int n) noexcept nogil


cdef inline bint holds(Stretch outer, Stretch inner) noexcept nogil:
    return (outer.start <= inner.start) & (inner.stop <= outer.stop)
