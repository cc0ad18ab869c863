from libc.string cimport memset

from treeforge._kernels.common.numbers cimport bit_length


cdef class RiskSets(Workspace):
    """The weights Y_L and Y_R at risk on the two sides of a cut, and the sum of c Y_L Y_R over the times.

    A segment tree keeps that sum, so moving a row costs the logarithm of the number of times at most. The tree is
    mended only when the sum is asked for. It adds products that are never negative, so nothing cancels, and the
    result depends only on which rows are on the left.
    """

    def __init__(self, Py_ssize_t most_times):
        cdef Py_ssize_t n_entries = 2 * count_leaves(most_times)
        self.c = <double*>self.reserve(most_times, sizeof(double))
        self.leaving = <int64_t*>self.reserve(most_times, sizeof(int64_t))
        self.leaving_left = <int64_t*>self.reserve(most_times, sizeof(int64_t))
        self.periods = <Period*>self.reserve(n_entries, sizeof(Period))
        self.is_stale = <uint8_t*>self.reserve(n_entries, sizeof(uint8_t))
        self.stale = <int32_t*>self.reserve(n_entries, sizeof(int32_t))

    cdef void start(self, Py_ssize_t n_times) noexcept nogil:
        cdef Py_ssize_t group, time
        cdef Group sums
        self.n_times, self.n_blocks, self.first_block = n_times, count_blocks(n_times), count_leaves(n_times)
        self.n_stale = 0
        memset(self.periods, 0, 2 * self.first_block * sizeof(Period))
        memset(self.is_stale, 0, 2 * self.first_block)

        # About as many groups as each has times.
        self.group_bits = max(bit_length(n_times) // 2 - 1, bit_length(n_times // MAX_GROUPS))
        self.n_groups = ((n_times - 1) >> self.group_bits) + 1
        for group in range(self.n_groups):
            sums = Group(0, 0, 0)
            for time in range(group << self.group_bits, min((group + 1) << self.group_bits, n_times)):
                sums.leaving += self.leaving[time]
                sums.c += self.c[time]
            self.groups[group] = sums

    cdef void clear(self) noexcept nogil:
        """Put every row on the right."""
        cdef int group
        memset(self.leaving_left, 0, self.n_times * sizeof(int64_t))
        for group in range(self.n_groups):
            self.groups[group].leaving_left = 0
        mark_all_stale(self)

    cdef void swap_sides(self) noexcept nogil:
        """Swap the sides."""
        cdef Py_ssize_t time, group
        for group in range(self.n_groups):
            self.groups[group].leaving_left = self.groups[group].leaving - self.groups[group].leaving_left
        for time in range(self.n_times):
            self.leaving_left[time] = self.leaving[time] - self.leaving_left[time]
        mark_all_stale(self)

    cdef double variance(self) noexcept nogil:
        """The stale entries form a queue that starts with blocks, so children are mended before their parents."""
        cdef Py_ssize_t entry, i = 0
        while i < self.n_stale:
            entry = self.stale[i]
            if entry >= self.first_block:
                self.periods[entry] = sum_block(self, entry - self.first_block)
            else:
                self.periods[entry] = join(&self.periods[2 * entry], &self.periods[2 * entry + 1])
            self.is_stale[entry] = False
            if entry > 1:
                mark_stale(self, entry >> 1)
            i += 1
        self.n_stale = 0
        return self.periods[1].variance

    cdef double least_variance(self) noexcept nogil:
        """A lower bound that needs no mending: in each group of times, it counts only the rows that outlast it."""
        cdef int64_t left = 0, both = 0
        cdef double variance = 0
        cdef int group
        for group in range(self.n_groups - 1, 0, -1):
            left += self.groups[group].leaving_left
            both += self.groups[group].leaving
            variance += self.groups[group - 1].c * (<double>left * <double>(both - left))
        return variance


cdef inline Py_ssize_t count_blocks(Py_ssize_t n_times) noexcept nogil:
    return (n_times + TIMES_PER_BLOCK - 1) // TIMES_PER_BLOCK


cdef inline Py_ssize_t count_leaves(Py_ssize_t n_times) noexcept nogil:
    return <Py_ssize_t>1 << bit_length(count_blocks(n_times) - 1)


cdef inline void mark_all_stale(RiskSets self) noexcept nogil:
    cdef Py_ssize_t block
    for block in range(self.n_blocks):
        mark_stale(self, self.first_block + block)


cdef inline Period sum_block(RiskSets self, Py_ssize_t block) noexcept nogil:
    cdef Period period = Period(0, 0, 0, 0, 0, 0)
    cdef Py_ssize_t time, first = block * TIMES_PER_BLOCK
    cdef int64_t left = 0, both = 0
    for time in range(min(first + TIMES_PER_BLOCK, self.n_times) - 1, first - 1, -1):
        left += self.leaving_left[time]
        both += self.leaving[time]
        period.left, period.right = left, both - left
        period.c += self.c[time]
        period.c_left += self.c[time] * period.left
        period.c_right += self.c[time] * period.right
        period.variance += self.c[time] * (period.left * period.right)
    return period


cdef inline Period join(const Period* early, const Period* late) noexcept nogil:
    """The late period's rows are at risk all through the early one. The brackets keep both sides' rounding alike."""
    cdef double across = (early.c_left * late.right + early.c_right * late.left) + early.c * (late.left * late.right)
    return Period(
        early.left + late.left,
        early.right + late.right,
        early.c + late.c,
        early.c_left + early.c * late.left + late.c_left,
        early.c_right + early.c * late.right + late.c_right,
        early.variance + across + late.variance,
    )
