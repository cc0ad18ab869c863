from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion, Stake
from treeforge._kernels.table.sparse_entries cimport Found, SparseEntries


cdef class SparseBounds(Workspace):
    cdef SparseEntries entries
    cdef Criterion criterion
    cdef Stake* sums  # at each place in the list of entries, of those before it

    cdef int bound(self, const Found* columns, int count, double* upper_bounds) noexcept nogil
