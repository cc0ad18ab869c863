from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.ordering cimport MissingSide
from treeforge._kernels.grow.split_search cimport SplitSearch
from treeforge._kernels.simd.vectors cimport Cut
from treeforge._kernels.table.sparse_entries cimport Found, SparseEntries


cdef struct Leader:  # the best column so far
    int32_t feature
    int draw  # zero while there is none
    MissingSide missing
    Cut cut


cdef class SparseSearch(Workspace):
    cdef SparseEntries entries
    cdef SplitSearch search
    cdef Criterion criterion
    cdef const signed char[::1] directions
    cdef bint random_thresholds

    cdef Found column  # the one being searched
    cdef double* values  # of its entries, and then of the other rows
    cdef int32_t* codes  # likewise

    cdef uint64_t node_seed
    cdef Leader leader

    cdef void start_node(self, uint64_t seed) noexcept nogil
    cdef int try_column(self, const Found* column, int draw) except -1 nogil
    cdef int finish_node(self) except -1 nogil
