from libc.math cimport isnan
from libc.stdlib cimport qsort
from libc.string cimport memset

from treeforge._kernels.common.random cimport mix, next_below, next_bits
from treeforge._kernels.grow.criteria.base cimport fixed_weight

import numpy as np


cdef class Levels(Workspace):
    """Puts the levels of a categorical column in an order, so that a cut in it is a set of levels."""

    def __init__(self, Py_ssize_t capacity, const int32_t[::1] n_levels):
        cdef Py_ssize_t feature, n_groups = np.max(n_levels) + 1
        self.groups = <int32_t*>self.reserve(capacity, sizeof(int32_t))
        self.present = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.code_of = <int32_t*>self.reserve(n_groups, sizeof(int32_t))
        self.sums = <int64_t*>self.reserve(n_groups, sizeof(int64_t))
        self.weights = <int64_t*>self.reserve(n_groups, sizeof(int64_t))
        self.ranked = <RankedGroup*>self.reserve(n_groups, sizeof(RankedGroup))
        self.shuffles = <Shuffle*>self.reserve(n_levels.shape[0], sizeof(Shuffle))
        memset(self.code_of, -1, n_groups * sizeof(int32_t))
        for feature in np.flatnonzero(n_levels):
            self.shuffles[feature].code_of = <int32_t*>self.reserve(n_levels[feature] + 1, sizeof(int32_t))
            self.shuffles[feature].n_levels = n_levels[feature]

    cdef void load(self, const double* values, int n) noexcept nogil:
        cdef int i
        for i in range(n):
            self.groups[i] = 0 if isnan(values[i]) else <int32_t>values[i] + 1
        find_present(self, n)

    cdef void load_ranks(self, const int32_t* ranks, int n, int32_t first_group) noexcept nogil:
        cdef int i
        for i in range(n):
            self.groups[i] = ranks[i] + first_group
        find_present(self, n)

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

    cdef const int32_t* shuffle(self, int32_t feature, uint64_t tree_seed) noexcept nogil:
        """Each group's code in a random order that holds for the whole tree. Missing values keep code zero."""
        cdef Shuffle* shuffle = &self.shuffles[feature]
        cdef uint64_t random
        cdef int32_t group, other
        if shuffle.tree_seed != tree_seed:
            shuffle.tree_seed, random = tree_seed, mix(tree_seed + feature)
            for group in range(1, shuffle.n_levels + 1):
                other = 1 + next_below(&random, group)
                shuffle.code_of[group] = shuffle.code_of[other]
                shuffle.code_of[other] = group
        return shuffle.code_of

    cdef Span toss(self, uint64_t random, int32_t* codes) noexcept nogil:
        """A coin for each of two or more groups, until both sides have one: every set is as likely as any other."""
        cdef uint64_t salt
        cdef int i, n_heads = 0
        while n_heads == 0 or n_heads == self.n_present:
            salt, n_heads = next_bits(&random), 0
            for i in range(self.n_present):
                self.code_of[self.present[i]] = mix(salt + self.present[i]) >> 63
                n_heads += self.code_of[self.present[i]]
        return look_up(self.code_of, self.groups, self.n, codes)

    cdef int list_side(self, const int32_t* codes, int32_t cut, bint left, int32_t* levels) noexcept nogil:
        """Write, ascending, the levels on one side of a cut, which must not be the side of the missing values."""
        cdef int i, count = 0
        for i in range(self.n):
            self.code_of[self.groups[i]] = codes[i]
        for i in range(self.n_present):
            levels[count] = self.present[i] - 1
            count += (self.code_of[self.present[i]] < cut) == left
        qsort(levels, count, sizeof(int32_t), ascending)
        return count


cdef inline void find_present(Levels self, int n) noexcept nogil:
    cdef int i, group, n_present = 0
    for i in range(self.n_present):
        self.code_of[self.present[i]] = -1
    for i in range(n):
        group = self.groups[i]
        if self.code_of[group] < 0:
            self.code_of[group], self.present[n_present] = 0, group
            n_present += 1
    self.n, self.n_present, self.has_missing = n, n_present, self.code_of[0] == 0


cdef int by_mean(const void* first, const void* second) noexcept nogil:
    cdef RankedGroup a = (<const RankedGroup*>first)[0], b = (<const RankedGroup*>second)[0]
    return a.group - b.group if a.mean == b.mean else (1 if a.mean > b.mean else -1)


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]
