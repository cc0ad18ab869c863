from libc.stdint cimport int32_t, int64_t, uint32_t

from treeforge._kernels.common.workspace cimport Workspace

cdef enum:
    ENTRIES_AT_ONCE = 2048  # beyond so many, no more columns are listed beside them


cdef struct Found:  # a column's entries in the node
    int32_t feature
    int32_t first, count  # in the lists of those last found


cdef class SparseEntries(Workspace):
    cdef object table
    cdef const double[::1] data
    cdef const int32_t* indices
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] codes
    cdef const int32_t[::1] bitmap_of
    cdef const uint32_t[:, :, ::1] bitmaps
    cdef int n_rows

    cdef const int32_t* rows  # of the node
    cdef int n
    cdef int32_t* places  # of each row: `first_place` plus its position in the node, or less if it is outside
    cdef int32_t first_place

    # Of the columns last found, one after another.
    cdef int64_t* entries  # in the table
    cdef int32_t* positions  # in the node

    cdef void start_node(self, const int32_t* rows, int n) noexcept nogil
    cdef int find(self, const int32_t* features, int n_features, Found* columns) noexcept nogil
    cdef void read_values(self, const Found* column, double* values) noexcept nogil
    cdef void read_codes(self, const Found* column, int32_t* codes) noexcept nogil
