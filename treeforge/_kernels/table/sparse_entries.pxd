from libc.stdint cimport int32_t, int64_t, uint32_t

from treeforge._kernels.common.workspace cimport Workspace


cdef class SparseEntries(Workspace):
    cdef const double[::1] data
    cdef const int32_t[::1] indices
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] codes
    cdef const int32_t[::1] bitmap_of
    cdef const uint32_t[:, :, ::1] bitmaps
    cdef int n_rows

    cdef const int32_t* rows  # of the node
    cdef int n
    cdef int32_t* places  # of each row: `first_place` plus its position in the node, or less if it is outside
    cdef int32_t first_place

    # The entries last found.
    cdef int32_t feature
    cdef int count
    cdef int32_t* positions  # in the node
    cdef int32_t* offsets  # in the column

    cdef void start_node(self, const int32_t* rows, int n) noexcept nogil
    cdef int find(self, int32_t feature) noexcept nogil
    cdef void read_values(self, double* values) noexcept nogil
    cdef void read_codes(self, int32_t* codes) noexcept nogil
