from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from treeforge._kernels.common.sorting cimport code_of, make_key
from treeforge._kernels.grow.criteria.base cimport fixed_weight
from treeforge._kernels.simd.vectors cimport COPIES


cdef class Levels(Workspace):
    """The levels of a categorical column in one node. Once they are in an order, a cut in it is a set of levels."""

    def __init__(self, Py_ssize_t capacity, Py_ssize_t n_groups, Sorter sorter):
        self.sorter = sorter
        self.groups = <int32_t*>self.reserve(capacity, sizeof(int32_t))
        self.cells = <int32_t*>self.reserve(capacity, sizeof(int32_t))
        self.present = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.code_of = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.sums = <int64_t*>self.reserve(COPIES * n_groups, sizeof(int64_t))
        self.weights = <int64_t*>self.reserve(COPIES * n_groups, sizeof(int64_t))
        self.ranked = <RankedGroup*>self.reserve(n_groups, sizeof(RankedGroup))
        memset(self.code_of, -1, n_groups * sizeof(int32_t))

    cdef bint load(self, const int32_t* groups, int n, Span span, int most_present) noexcept nogil:
        """Take in the rows' groups and return True, unless more than so many are present.

        Additions to one cell wait for each other, so neighbouring rows take turns among a group's copies.
        """
        cdef int32_t* cells = self.cells
        cdef int32_t* first_cell = self.code_of
        cdef Py_ssize_t i
        if span.high - span.low < most_present:
            mark_present(self, groups, n, span)
        elif not find_present(self, groups, n, most_present):
            return False
        for i in range(self.n_present):
            first_cell[self.present[i]] = i * COPIES
        for i in range(n):
            cells[i] = first_cell[groups[i]] + (i & (COPIES - 1))
        self.n = n
        memcpy(self.groups, groups, n * sizeof(int32_t))
        return True

    cdef Span order_by_target(self, Criterion criterion, int response, int32_t* codes) noexcept nogil:
        """By mean response, with missing as one more level. For two classes or one mean, the best set is a cut."""
        cdef Py_ssize_t i
        memset(self.sums, 0, COPIES * self.n_present * sizeof(int64_t))
        memset(self.weights, 0, COPIES * self.n_present * sizeof(int64_t))
        for i in range(self.n):
            self.weights[self.cells[i]] += fixed_weight(criterion, i)
        criterion.sum_response(response, self.cells, self.sums)
        for i in range(self.n_present):
            self.ranked[i] = RankedGroup(<double>join(self.sums, i) / join(self.weights, i), self.present[i])
        qsort(self.ranked, self.n_present, sizeof(RankedGroup), by_mean)
        for i in range(self.n_present):
            self.code_of[self.ranked[i].group] = i
        return look_up(self.code_of, self.groups, self.n, codes)

    cdef int list_levels(self, const double* values, int n, int32_t* levels) except -1 nogil:
        """Write the distinct levels among values of which none is missing, ascending, and return their number."""
        cdef int32_t highest = 0
        cdef int i
        for i in range(n):
            self.groups[i] = <int32_t>values[i]
        find_present(self, self.groups, n, n)
        for i in range(self.n_present):
            self.sorter.keys[i], highest = make_key(self.present[i], 0), max(highest, self.present[i])
        self.sorter.sort(self.sorter.keys, self.n_present, 0, highest)
        for i in range(self.n_present):
            levels[i] = code_of(self.sorter.keys[i])
        return self.n_present


cdef inline int64_t join(const int64_t* cells, Py_ssize_t place) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t copy
    for copy in range(COPIES):
        total += cells[place * COPIES + copy]
    return total


cdef inline void mark_present(Levels self, const int32_t* groups, Py_ssize_t n, Span span) noexcept nogil:
    """As `find_present`, for a narrow span. No row waits for an earlier one's mark."""
    cdef int32_t* codes = self.code_of
    cdef Py_ssize_t i, n_present = 0
    forget_present(self)
    for i in range(n):
        codes[groups[i]] = 0
    for i in range(span.low, span.high + 1):
        self.present[n_present] = i
        n_present += codes[i] == 0
    self.n_present = n_present


cdef inline void forget_present(Levels self) noexcept nogil:
    cdef int i
    for i in range(self.n_present):
        self.code_of[self.present[i]] = -1


cdef inline bint find_present(Levels self, const int32_t* groups, int n, int most) noexcept nogil:
    cdef int32_t* codes = self.code_of
    cdef int32_t* present = self.present
    cdef int i, n_present = 0
    forget_present(self)
    for i in range(n):
        present[n_present] = groups[i]
        n_present -= codes[groups[i]] >> 31
        codes[groups[i]] = 0
        if n_present > most:
            break
    self.n_present = n_present
    return n_present <= most


cdef int by_mean(const void* first, const void* second) noexcept nogil:
    cdef RankedGroup a = (<const RankedGroup*>first)[0], b = (<const RankedGroup*>second)[0]
    return a.group - b.group if a.mean == b.mean else (1 if a.mean > b.mean else -1)
