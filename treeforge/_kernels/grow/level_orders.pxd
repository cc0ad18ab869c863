from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.components cimport MAX_AXES, Matrix
from treeforge._kernels.grow.criteria.base cimport Criterion


cdef struct Orders:  # of one feature's groups, in one tree
    int32_t* codes  # of each order and group
    Py_ssize_t n_groups
    int count  # zero until they are drawn
    double signals[MAX_AXES]  # for each order, the share of the responses' variance that the levels explain along it
    double signal  # their sum


cdef class LevelOrders(Workspace):
    # A group is a level, or the missing values, by any number from zero to the number of levels.
    cdef Criterion criterion
    cdef bint counts_classes, keeps_distances
    cdef Sorter sorter
    cdef Py_ssize_t n_features
    cdef Orders* orders  # of each feature

    # The tree's rows, as they stood in the root.
    cdef uint64_t seed
    cdef int n
    cdef int32_t* rows
    cdef double* responses  # of each axis and row, less their mean
    cdef double* squares  # of each row's responses, summed
    cdef Matrix covariance  # of the axes

    cdef int32_t* groups  # of each of those rows; fill these, then call `draw`
    cdef int64_t* terms
    cdef double* sums  # for each group: its rows, their squared responses, and their responses on each axis
    cdef float* effects  # of each group, as last drawn

    cdef int start_tree(self, uint64_t seed) except -1 nogil
    cdef int draw(self, int32_t feature) except -1 nogil


cdef inline const int32_t* choose_order(const Orders* orders, double fraction) noexcept nogil:
    """Each group's code in one of the orders. A uniform `fraction` picks them in proportion to their signals."""
    cdef double left = fraction * orders.signal
    cdef Py_ssize_t order = 0
    while order < orders.count - 1 and left >= orders.signals[order]:
        left -= orders.signals[order]
        order += 1
    return orders.codes + order * orders.n_groups
