from libc.math cimport sqrt
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy, memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.random cimport mix, next_bits
from treeforge._kernels.common.sorting cimport make_key, position_of
from treeforge._kernels.grow.components cimport (
    add_outer_square,
    dot,
    long_dot,
    remove_component,
    trace,
    turn_to_leading_component,
    variance_along,
)
from treeforge._kernels.grow.criteria.base cimport MAX_RESPONSES, fixed_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts
from treeforge._kernels.table.ranking cimport single_order

import numpy as np

cdef enum:
    ROWS, SQUARES, RESPONSES  # where they stand in a group's sums
    SPACED_CODES = 1 << 29

cdef double DOUBT = 1.5  # standard errors by which the levels must differ more than chance would have them
cdef double SPREAD = 0.5  # of the draws, in the posterior's deviations; at 1, levels of few rows underfit
cdef double REPEATED_SHARE = 0.6  # of the rows; if fewer share their level with another, the column is doubted


cdef struct Repeated:  # sums over the groups of two or more rows; a lone row cannot tell its level from its noise
    Matrix between  # a group's rows times the outer square of its mean
    double chance  # what the rows' own squares add to the trace of that
    double n_groups, n_rows
    double pairs  # a group's ordered pairs of rows over the square of its rows


cdef struct Fold:
    Py_ssize_t axis
    double sign


cdef class LevelOrders(Workspace):
    """The orders in which one tree sees the levels of each categorical feature.

    A random order underfits, and an order by mean target overfits. So each level's effect is drawn from its posterior,
    under a normal prior whose variance is estimated from the tree's own rows, each counted once. Telling levels then
    come in nearly their true order, and meaningless ones in a random one.
    """

    def __init__(self, Criterion criterion, Sorter sorter, const int32_t[::1] n_levels, bint keeps_distances):
        """With `keeps_distances` the codes are spaced as the effects are, which matters to a cut drawn at random."""
        cdef Py_ssize_t feature, n_groups
        self.criterion, self.sorter, self.n_features = criterion, sorter, n_levels.shape[0]
        self.counts_classes, self.keeps_distances = isinstance(criterion, ClassCounts), keeps_distances
        self.rows = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
        self.groups = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
        self.terms = <int64_t*>self.reserve(criterion.capacity, sizeof(int64_t))
        self.responses = <double*>self.reserve(criterion.capacity, MAX_AXES * sizeof(double))
        self.squares = <double*>self.reserve(criterion.capacity, sizeof(double))
        self.effects = <float*>self.reserve(np.max(n_levels) + 1, sizeof(float))
        self.sums = <double*>self.reserve(np.max(n_levels) + 1, (RESPONSES + MAX_AXES) * sizeof(double))
        self.orders = <Orders*>self.reserve(self.n_features, sizeof(Orders))
        for feature in np.flatnonzero(n_levels):
            n_groups = self.orders[feature].n_groups = n_levels[feature] + 1
            self.orders[feature].codes = <int32_t*>self.reserve(MAX_AXES * n_groups, sizeof(int32_t))

    cdef int start_tree(self, uint64_t seed) except -1 nogil:
        """Keep the rows and responses of the root, which the criterion has loaded."""
        cdef Py_ssize_t feature
        for feature in range(self.n_features):
            self.orders[feature].count = 0
        self.seed, self.n = seed, self.criterion.n
        memcpy(self.rows, self.criterion.rows, self.n * sizeof(int32_t))
        if self.counts_classes and self.criterion.count_responses() > 1:
            read_classes(self, <ClassCounts>self.criterion)
        else:
            read_responses(self)
        center_responses(self)
        return 0

    cdef int draw(self, int32_t feature) except -1 nogil:
        """Draw an order along each principal component of the groups' means that stands out, or else a random one."""
        cdef Orders* orders = &self.orders[feature]
        cdef uint64_t random = mix(self.seed + feature)
        cdef double direction[MAX_AXES]
        cdef double variance, signal
        cdef Py_ssize_t axis, _
        cdef Repeated repeated = sum_groups(self, orders.n_groups)
        orders.signal = 0
        for _ in range(self.covariance.size):
            for axis in range(self.covariance.size):
                direction[axis] = next_normal(&random)
            turn_to_leading_component(&repeated.between, direction)
            variance = variance_along(&self.covariance, direction)
            signal = estimate_signal(self, &repeated, direction, variance) if variance > 0 else 0
            if signal > 0:
                orders.signals[orders.count] = signal / trace(&self.covariance)
                orders.signal += orders.signals[orders.count]
                draw_order(self, orders, direction, signal, variance - signal, &random)
            remove_component(&repeated.between, direction)
        if not orders.count:
            draw_order(self, orders, direction, 0, 1, &random)
        return count_work(&self.criterion.work, self.n * self.covariance.size + orders.n_groups)


cdef void clear_responses(LevelOrders self, Py_ssize_t n_responses) noexcept nogil:
    memset(&self.covariance, 0, sizeof(Matrix))
    self.covariance.size = min(n_responses, <Py_ssize_t>MAX_AXES)
    memset(self.responses, 0, self.n * self.covariance.size * sizeof(double))


cdef inline Fold fold(LevelOrders self, Py_ssize_t response, Py_ssize_t n_responses) noexcept nogil:
    """Where a response counts. If there are too many they share the axes, with random signs, anew in each tree."""
    if n_responses <= MAX_AXES:
        return Fold(response, 1)
    cdef uint64_t bits = mix(self.seed - 1 - response)
    return Fold(bits % MAX_AXES, 2 * <int>(bits >> 63) - 1)


cdef int read_classes(LevelOrders self, ClassCounts classes) except -1 nogil:
    """Each class is a response of zero or one. A row has few ones, however many classes there are."""
    cdef Py_ssize_t i, output
    cdef Fold place
    clear_responses(self, classes.n_slots)
    for output in range(classes.n_outputs):
        for i in range(self.n):
            place = fold(self, classes.slots[output * classes.pitch + i], classes.n_slots)
            self.responses[place.axis * self.n + i] += place.sign
        count_work(&classes.work, self.n)
    return 0


cdef int read_responses(LevelOrders self) except -1 nogil:
    """Ask the criterion for its sums by group, with each row in a group of its own."""
    cdef Py_ssize_t i, response, n_responses = self.criterion.count_responses()
    if n_responses == MAX_RESPONSES:  # a node has time for no more, but a tree has
        n_responses = self.criterion.n_outputs
    cdef Fold place
    clear_responses(self, n_responses)
    for i in range(self.n):
        self.groups[i] = i
    for response in range(n_responses):
        memset(self.terms, 0, self.n * sizeof(int64_t))
        self.criterion.sum_response(response, self.groups, self.terms)
        place = fold(self, response, n_responses)
        for i in range(self.n):
            self.responses[place.axis * self.n + i] += place.sign * self.terms[i] / fixed_weight(self.criterion, i)
        count_work(&self.criterion.work, self.n)
    return 0


cdef void center_responses(LevelOrders self) noexcept nogil:
    cdef Py_ssize_t i, a, b, n = self.n
    cdef double* axis
    cdef double mean, one = 1
    memset(self.squares, 0, n * sizeof(double))
    for a in range(self.covariance.size):
        axis = self.responses + a * n
        mean = long_dot(axis, &one, 0, n) / n
        for i in range(n):
            axis[i] -= mean
            self.squares[i] += axis[i] * axis[i]
        for b in range(a + 1):
            self.covariance.cells[a][b] = self.covariance.cells[b][a] = long_dot(axis, self.responses + b * n, 1, n) / n


cdef Repeated sum_groups(LevelOrders self, Py_ssize_t n_groups) noexcept nogil:
    cdef Py_ssize_t group, n_axes = self.covariance.size
    memset(self.sums, 0, n_groups * (RESPONSES + n_axes) * sizeof(double))
    if n_axes == 1:  # spelt out, so that the inner loop goes
        add_rows(self, 1)
    else:
        add_rows(self, n_axes)

    cdef Repeated repeated
    cdef const double* sums
    memset(&repeated, 0, sizeof(repeated))
    repeated.between.size = n_axes
    for group in range(n_groups):
        sums = self.sums + group * (RESPONSES + n_axes)
        if sums[ROWS] > 1:
            add_outer_square(&repeated.between, sums + RESPONSES, 1 / sums[ROWS])
            repeated.chance += sums[SQUARES] / sums[ROWS]
            repeated.n_groups += 1
            repeated.n_rows += sums[ROWS]
            repeated.pairs += 1 - 1 / sums[ROWS]
    return repeated


cdef inline void add_rows(LevelOrders self, Py_ssize_t n_axes) noexcept nogil:
    cdef Py_ssize_t i, axis
    cdef double* sums
    for i in range(self.n):
        sums = self.sums + self.groups[i] * (RESPONSES + n_axes)
        sums[ROWS] += 1
        sums[SQUARES] += self.squares[i]
        for axis in range(n_axes):
            sums[RESPONSES + axis] += self.responses[axis * self.n + i]


cdef double estimate_signal(
    LevelOrders self, const Repeated* repeated, const double* direction, double variance
) noexcept nogil:
    """The variance of the levels' effects in a direction: how much two rows of one level covary, less a margin.

    The margin grows with the axes, as the direction is the best of more. And the estimate counts only as far as rows
    repeat a level, or a few duplicate records would make a column of identifiers look telling.
    """
    cdef double excess = variance_along(&repeated.between, direction)
    excess -= repeated.chance * variance / trace(&self.covariance)
    excess -= (DOUBT + sqrt(2.0 * (self.covariance.size - 1))) * variance * sqrt(2 * repeated.pairs)
    cdef double coverage = min(repeated.n_rows / (REPEATED_SHARE * self.n), 1.0)
    return min(excess / (repeated.n_rows - repeated.n_groups), 0.999 * variance) * coverage * coverage


cdef int draw_order(
    LevelOrders self, Orders* orders, const double* direction, double signal, double noise, uint64_t* random
) except -1 nogil:
    """The effects are in units of the prior's deviation, so that they stay apart where that is zero."""
    cdef int32_t* codes = orders.codes + orders.count * orders.n_groups
    cdef const double* sums
    cdef double variance, effect, deviation = sqrt(signal)
    cdef Py_ssize_t group, n_axes = self.covariance.size
    cdef int i, n = 0
    for group in range(orders.n_groups):
        sums = self.sums + group * (RESPONSES + n_axes)
        if sums[ROWS]:
            effect = SPREAD * next_normal(random)
            if signal:
                variance = noise + sums[ROWS] * signal
                effect *= sqrt(noise / variance)
                effect += deviation * dot(sums + RESPONSES, direction, n_axes) / variance
            self.effects[group], self.sorter.keys[n] = effect, make_key(single_order(effect), group)
            n += 1
    self.sorter.sort(self.sorter.keys, n, 0, UINT32_MAX)

    cdef double lowest = self.effects[position_of(self.sorter.keys[0])]
    cdef double width = self.effects[position_of(self.sorter.keys[n - 1])] - lowest
    cdef bint is_spaced = self.keeps_distances and n_axes == 1  # several orders share the depth, and need even cuts
    cdef double spacing = <double>SPACED_CODES / width if is_spaced and width > 0 else 0
    for i in range(n):
        group = position_of(self.sorter.keys[i])
        codes[group] = i + <int32_t>((self.effects[group] - lowest) * spacing)
    orders.count += 1
    return 0


cdef inline double next_normal(uint64_t* random) noexcept nogil:
    """Near enough: the sum of three uniform numbers, which needs no function that differs between platforms."""
    cdef uint64_t bits = next_bits(random), mask = (1 << 21) - 1
    return <double><int64_t>((bits & mask) + (bits >> 21 & mask) + (bits >> 42 & mask)) / (1 << 20) - 3
