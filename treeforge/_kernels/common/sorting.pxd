"""Sorting keys that hold a code above a position."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace


cdef class Sorter(Workspace):
    cdef uint64_t* keys  # fill these, then call `sort`
    cdef uint64_t* spare
    cdef uint32_t* counts
    cdef int counting_rows
    cdef int64_t work  # for `count_work`
    cdef readonly int64_t n_counting_sorts  # for the tests

    cdef int sort(self, uint64_t* keys, int n, uint32_t low, uint32_t high) except -1 nogil
    cdef int sort_codes(self, const uint32_t* codes, int n) except -1 nogil


cdef inline uint64_t make_key(uint32_t code, int32_t position) noexcept nogil:
    return <uint64_t>code << 32 | <uint32_t>position


cdef inline uint32_t code_of(uint64_t key) noexcept nogil:
    return key >> 32


cdef inline int32_t position_of(uint64_t key) noexcept nogil:
    return <int32_t>(key & 0xFFFFFFFFULL)
