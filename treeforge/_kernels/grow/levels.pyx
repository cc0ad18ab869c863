from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from treeforge._kernels.common.sorting cimport code_of, make_key
from treeforge._kernels.grow.criteria.base cimport fixed_weight


cdef class Levels(Workspace):
    """The levels of a categorical column in one node. Once they are in an order, a cut in it is a set of levels."""

    def __init__(self, Py_ssize_t capacity, Py_ssize_t n_groups, Sorter sorter):
        self.sorter = sorter
        self.groups = <int32_t*>self.reserve(capacity, sizeof(int32_t))
        self.present = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.code_of = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.sums = <int64_t*>self.reserve(n_groups, sizeof(int64_t))
        self.weights = <int64_t*>self.reserve(n_groups, sizeof(int64_t))
        self.ranked = <RankedGroup*>self.reserve(n_groups, sizeof(RankedGroup))
        memset(self.code_of, -1, n_groups * sizeof(int32_t))

    cdef bint load(self, const int32_t* groups, int n, int most_present) noexcept nogil:
        """Take in the rows' groups and return True, unless more than so many are present."""
        if not find_present(self, groups, n, most_present):
            return False
        self.n = n
        memcpy(self.groups, groups, n * sizeof(int32_t))
        return True

    cdef Span order_by_target(self, Criterion criterion, int response, int32_t* codes) noexcept nogil:
        """By mean response, with missing as one more level. For two classes or one mean, the best set is a cut."""
        cdef int i, group
        for i in range(self.n_present):
            self.sums[self.present[i]] = self.weights[self.present[i]] = 0
        for i in range(self.n):
            self.weights[self.groups[i]] += fixed_weight(criterion, i)
        criterion.sum_response(response, self.groups, self.sums)
        for i in range(self.n_present):
            group = self.present[i]
            self.ranked[i] = RankedGroup(<double>self.sums[group] / self.weights[group], group)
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


cdef inline bint find_present(Levels self, const int32_t* groups, int n, int most) noexcept nogil:
    cdef int32_t* codes = self.code_of
    cdef int32_t* present = self.present
    cdef int i, n_present = 0
    for i in range(self.n_present):
        codes[present[i]] = -1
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
