from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from treeforge._kernels.criteria.base cimport fixed_weight
from treeforge._kernels.numbers cimport bit_length
from treeforge._kernels.random cimport mix


cdef class Levels(Workspace):
    """Puts the levels of a categorical column in an order, so that a cut in it is a set of levels."""

    def __init__(self, Py_ssize_t capacity, Py_ssize_t max_levels):
        self.groups = <int32_t*>self.reserve(capacity, sizeof(int32_t))
        self.present = <int32_t*>self.reserve(max_levels + 1, sizeof(int32_t))
        self.code_of = <int32_t*>self.reserve(max_levels + 1, sizeof(int32_t))
        self.sums = <int64_t*>self.reserve(max_levels + 1, sizeof(int64_t))
        self.weights = <int64_t*>self.reserve(max_levels + 1, sizeof(int64_t))
        self.ranked = <RankedGroup*>self.reserve(max_levels + 1, sizeof(RankedGroup))
        memset(self.code_of, -1, (max_levels + 1) * sizeof(int32_t))

    cdef void load(self, const double* values, int n) noexcept nogil:
        cdef int i, group, n_present = 0
        for i in range(self.n_present):
            self.code_of[self.present[i]] = -1
        for i in range(n):
            group = self.groups[i] = 0 if isnan(values[i]) else <int32_t>values[i] + 1
            self.present[n_present] = group
            n_present += self.code_of[group] < 0
            self.code_of[group] = 0
        self.n, self.n_present, self.has_gaps = n, n_present, self.code_of[0] == 0

    cdef Span order_by_target(self, Criterion criterion, int view, int32_t* codes) noexcept nogil:
        """By mean response, the gaps as one more level. For two classes or one mean, the best set is a cut in it."""
        cdef int i, group
        for i in range(self.n_present):
            self.sums[self.present[i]] = self.weights[self.present[i]] = 0
        for i in range(self.n):
            self.weights[self.groups[i]] += fixed_weight(criterion, i)
        criterion.add_view(view, self.groups, self.sums)
        for i in range(self.n_present):
            group = self.present[i]
            self.ranked[i] = RankedGroup(<double>self.sums[group] / self.weights[group], group)
        qsort(self.ranked, self.n_present, sizeof(RankedGroup), by_mean)
        for i in range(self.n_present):
            self.code_of[self.ranked[i].group] = i
        return write_codes(self, codes)

    cdef Span shuffle(self, uint64_t salt, int32_t n_levels, bint gaps_apart, int32_t* codes) noexcept nogil:
        """In an order that depends on `salt` alone. Gaps that are kept apart have code zero."""
        cdef int i, bits = min(bit_length(n_levels) + 3, 30)
        for i in range(self.n_present):
            self.code_of[self.present[i]] = permute(self.present[i], salt, bits) + 1
        if gaps_apart and self.has_gaps:
            self.code_of[0] = 0
        return write_codes(self, codes)

    cdef int list_side(self, const int32_t* codes, int32_t cut, bint left, int32_t* levels) noexcept nogil:
        """Write, ascending, the levels on one side of a cut, which must not be the side of the gaps."""
        cdef int i, count = 0
        for i in range(self.n):
            self.code_of[self.groups[i]] = codes[i]
        for i in range(self.n_present):
            levels[count] = self.present[i] - 1
            count += (self.code_of[self.present[i]] < cut) == left
        qsort(levels, count, sizeof(int32_t), ascending)
        return count


cdef inline Span write_codes(Levels self, int32_t* codes) noexcept nogil:
    cdef Span span = Span(INT32_MAX, 0)
    cdef int i, code
    for i in range(self.n_present):
        code = self.code_of[self.present[i]]
        span = Span(min(span.low, code), max(span.high, code))
    for i in range(self.n):
        codes[i] = self.code_of[self.groups[i]]
    return span


cdef inline uint32_t permute(uint32_t number, uint64_t salt, int bits) noexcept nogil:
    """One to one on numbers of `bits` bits, as each step is."""
    cdef int _
    for _ in range(3):
        salt = mix(salt + 1)
        number = (number * (<uint32_t>salt | 1) + <uint32_t>(salt >> 32)) & ((1U << bits) - 1)
        number ^= number >> (bits + 1) // 2
    return number


cdef int by_mean(const void* first, const void* second) noexcept nogil:
    cdef RankedGroup a = (<const RankedGroup*>first)[0], b = (<const RankedGroup*>second)[0]
    return a.group - b.group if a.mean == b.mean else (1 if a.mean > b.mean else -1)


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]
