from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.table.cells cimport Cells


cdef class Columns(Workspace):
    cdef object table
    cdef readonly Py_ssize_t n_rows, n_features
    cdef readonly bint is_sparse
    cdef Cells* cells

    cdef const double[::1] data
    cdef const int32_t[::1] indices
    cdef const int64_t[::1] indptr

    cdef void read(self, int feature, const int32_t* rows, int n, double* values) noexcept nogil
    cdef double value(self, int feature, int32_t row) noexcept nogil
