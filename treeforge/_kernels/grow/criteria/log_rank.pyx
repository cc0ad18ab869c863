cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.numbers cimport exponent_above, power_of_two
from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport Criterion, fixed_weight
from treeforge._kernels.grow.criteria.risk_sets cimport TIMES_PER_BLOCK, RiskSets, add_left
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.grow.tree_rows cimport FIRST_LABEL_LIST
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.simd.vectors cimport Cut

cdef enum:
    ROWS_WORTH_A_TRY = 256
    CACHED_ROWS = 1 << 14
    LOOKAHEAD = 15  # twice this stays within a buffer's padding

cdef double ONE_ROW = 1 + 1e-9  # real weights that add up to one on paper may exceed it after rounding
cdef double LAST_DIGIT = 512  # of a float64 as large as all the residuals together, in their fixed point
cdef double ROUNDING = 1e-6  # generous, for a lower bound that is kept by subtracting floats


cdef struct Row:
    int64_t residual  # its weight times its event less its cumulative hazard, in fixed point
    int32_t time
    float reach  # moving it changes the variance by no more than this


cdef struct Cumulative:  # at one of the node's times
    double residual[2]  # of a censored row and of an event, for a weight of one
    double reach


@cython.final
cdef class LogRank(Criterion):
    """The log-rank statistic U² / V. docs/survival.md has its definition.

    U is a plain sum of the rows' residuals. `RiskSets` keeps V, and is asked only where a lower bound on V leaves the
    cut a chance.

    A row's label is twice the number of event times up to its own, plus one if it has the event. Loading a node
    renumbers its labels by its own event times, so they stay dense enough to tally, and no node is sorted by time.
    """

    cdef RiskSets risk_sets
    cdef Row* node
    cdef int64_t* by_label  # weights at first, then new labels
    cdef int64_t* events  # their weight at each of the node's times
    cdef Cumulative* cumulative
    cdef int64_t total_residual, left_residual
    cdef double negligible_square  # rounding alone can give U² this size
    cdef double total_reach, left_reach
    cdef double least_variance, reached  # lower bounds on V, and on the gain of the scan's best cut
    cdef const uint64_t* next_key  # of the scan
    cdef bint bounds_first

    def __init__(self, const int32_t[:, ::1] labels, Py_ssize_t n_event_times, strategy):
        Criterion.__init__(self, labels.shape[0], 1, strategy, labels)
        self.row_cost = 16
        self.risk_sets = RiskSets(n_event_times + 1)
        self.node = <Row*>self.reserve(self.capacity, sizeof(Row))
        self.by_label = <int64_t*>self.reserve(2 * (n_event_times + 1), sizeof(int64_t))
        self.events = <int64_t*>self.reserve(n_event_times + 1, sizeof(int64_t))
        self.cumulative = <Cumulative*>self.reserve(n_event_times + 1, sizeof(Cumulative))

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        self.reached, self.next_key = 0, keys
        count_work(&self.work, self.row_cost * n)
        if self.bounds_first and n >= ROWS_WORTH_A_TRY:
            self.try_likely_best(keys, n, limits, best.gain)
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef void try_likely_best(self, const uint64_t* keys, int n, Limits* limits, double to_beat) noexcept nogil:
        """Score one cut ahead of the scan, which then need not score each on the way up to it.

        It is picked by an estimate of V that takes both sides to run out at the same pace.
        """
        cdef double left = self.left_residual, reach = self.left_reach, spread, highest = to_beat / self.total_reach
        cdef int i, likely = 0, last = min(n - 1, self.n - self.left_rows - limits.min_rows)
        cdef Row row
        for i in range(1, last + 1):
            prefetch(self.node + position_of(keys[i + 2 * LOOKAHEAD]))
            row = self.node[position_of(keys[i - 1])]
            left, reach = left + row.residual, reach + row.reach
            spread = reach * (self.total_reach - reach)
            if left * left > highest * spread > 0 or highest <= 0 < spread:
                if code_of(keys[i]) != code_of(keys[i - 1]) and self.left_rows + i >= limits.min_rows:
                    likely, highest = i, left * left / spread
        if not likely:
            return
        self.shift(keys, likely, 1)
        cdef double variance = self.risk_sets.variance()
        if variance and is_allowed(self, code_of(keys[likely]), limits):
            self.reached = self.square() / variance
        self.shift(keys, likely, -1)

    cdef void shift(self, const uint64_t* keys, int n, int64_t direction) noexcept nogil:
        """Move rows to the left or, with a direction of -1, back again."""
        cdef int64_t weight
        cdef int i
        self.left_rows += direction * n
        for i in range(n):
            self.look_ahead(keys + i)
            weight = direction * fixed_weight(self, position_of(keys[i]))
            self.left_weight += weight
            self.left_residual += direction * self.node[position_of(keys[i])].residual
            add_left(self.risk_sets, self.node[position_of(keys[i])].time, weight)

    cdef int load(self) except -1 nogil:
        cdef int32_t* labels = <int32_t*>self.rows + FIRST_LABEL_LIST * self.tree_rows.pitch
        self.fix_weights()
        cdef Py_ssize_t n_times = self.renumber_times(labels)
        count_work(&self.work, self.row_cost * self.n)
        cdef double spread = self.accumulate(n_times)
        if not spread:
            return False
        self.risk_sets.start(n_times)

        cdef double weight, scale = power_of_two(61 - exponent_above(spread))
        cdef const Cumulative* cumulative
        cdef int64_t total = 0
        cdef double total_reach = 0
        cdef int i
        for i in range(self.n):
            weight, cumulative = fixed_weight(self, i), &self.cumulative[labels[i] >> 1]
            self.node[i] = Row(
                <int64_t>(weight * cumulative.residual[labels[i] & 1] * scale),
                labels[i] >> 1,
                <float>(weight * cumulative.reach),
            )
            total += self.node[i].residual
            total_reach += self.node[i].reach
        self.total_residual, self.total_reach = total, total_reach
        self.negligible_square = (self.n + LAST_DIGIT * (self.risk_sets.n_times + 4)) ** 2
        self.gain_unit, self.bounds_first = self.weight_unit / scale / scale, self.n >= self.bin_rows
        return True

    cdef Py_ssize_t renumber_times(self, int32_t* labels) noexcept nogil:
        """Return their number. Time zero is for the rows that are censored before any event."""
        cdef int64_t* leaving = self.risk_sets.leaving
        cdef int64_t* by_label = self.by_label
        cdef Py_ssize_t i, n_old = 0, time = 0
        for i in range(self.n):
            n_old = max(n_old, (labels[i] >> 1) + 1)
        memset(by_label, 0, 2 * n_old * sizeof(int64_t))
        memset(leaving, 0, n_old * sizeof(int64_t))
        memset(self.events, 0, n_old * sizeof(int64_t))
        for i in range(self.n):
            by_label[labels[i]] += fixed_weight(self, i)
        for i in range(n_old):
            time += by_label[2 * i + 1] > 0
            leaving[time] += by_label[2 * i] + by_label[2 * i + 1]
            self.events[time] += by_label[2 * i + 1]
            by_label[2 * i], by_label[2 * i + 1] = 2 * time, 2 * time + 1
        for i in range(self.n):
            labels[i] = by_label[labels[i]]
        return time + 1

    cdef double accumulate(self, Py_ssize_t n_times) noexcept nogil:
        """Return a bound on the sum of the residuals' sizes, or zero if no cut can have a variance."""
        cdef double one = self.tree_rows.scale / self.weight_unit  # a true weight of one, in fixed point
        cdef double events, per_row, hazard, surviving, before = 0, reach = 0, spread = 0
        cdef int64_t at_risk = self.weight - self.risk_sets.leaving[0]
        cdef double* c = self.risk_sets.c
        cdef Py_ssize_t time
        for time in range(1, n_times):
            events, per_row = self.events[time], 1.0 / at_risk
            hazard, surviving = events * per_row, (at_risk - self.events[time]) * per_row
            c[time] = hazard * surviving / (at_risk - one) if at_risk > one * ONE_ROW else 0
            reach += c[time] * at_risk
            spread += 2 * events * surviving
            self.cumulative[time].residual[0] = -(before + hazard)
            self.cumulative[time].residual[1] = surviving - before  # 1 - hazard might cancel
            self.cumulative[time].reach = reach
            before += hazard
            at_risk -= self.risk_sets.leaving[time]
        return spread if reach else 0

    cdef void clear(self) noexcept nogil:
        Criterion.clear(self)
        self.risk_sets.clear()
        self.left_residual, self.left_reach, self.least_variance = 0, 0, 0

    cdef void swap_sides(self) noexcept nogil:
        Criterion.swap_sides(self)
        self.risk_sets.swap_sides()
        self.left_residual = self.total_residual - self.left_residual
        self.left_reach = self.total_reach - self.left_reach

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        cdef int i
        self.left_rows += n
        for i in range(n):
            self.left_weight += fixed_weight(self, positions[i])
            self.left_reach += self.node[positions[i]].reach
            self.add_row(positions[i])

    cdef inline void start_scan(self) noexcept nogil:
        pass

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        self.look_ahead(self.next_key)
        self.next_key += 1
        self.add_row(position)

    cdef inline void look_ahead(self, const uint64_t* key) noexcept nogil:
        """In a large node, each of these reads would miss the cache. Keys past the last are older ones, or zero."""
        if self.n >= CACHED_ROWS:
            prefetch(self.node + position_of(key[2 * LOOKAHEAD]))
            prefetch(self.risk_sets.leaving_left + self.node[position_of(key[LOOKAHEAD])].time)
            if self.counts:
                prefetch(self.counts + position_of(key[LOOKAHEAD]))

    cdef inline void add_row(self, Py_ssize_t position) noexcept nogil:
        cdef Row row = self.node[position]
        self.left_residual += row.residual
        self.least_variance -= row.reach
        add_left(self.risk_sets, row.time, fixed_weight(self, position))

    cdef inline double square(self) noexcept nogil:
        """On paper both sides give one U, but for its sign. The smaller sum is taken, so that they do here too."""
        cdef double left = self.left_residual, right = self.total_residual - self.left_residual
        cdef double square = min(left * left, right * right)
        return square if square > self.negligible_square else 0

    cdef inline double gain(self, double to_beat) noexcept nogil:
        cdef double square = self.square()
        if self.bounds_first:
            to_beat = max(to_beat, self.reached)  # not negative
            if square < to_beat * self.least_variance:
                return -INFINITY
            if to_beat and self.risk_sets.n_stale * TIMES_PER_BLOCK > self.risk_sets.n_groups:
                self.least_variance = self.risk_sets.least_variance() * (1 - ROUNDING)
                if square < to_beat * self.least_variance:
                    return -INFINITY
        cdef double variance = self.risk_sets.variance()
        self.least_variance = variance * (1 - ROUNDING)
        return square / variance if variance else -INFINITY

    cdef void sum_response(self, int response, const int32_t* groups, int64_t* sums) noexcept nogil:
        cdef int i
        for i in range(self.n):
            sums[groups[i]] += self.node[i].residual

    cdef double side_value(self, bint left) noexcept nogil:
        return NAN  # a side predicts a curve, so there are no monotonic constraints

    cdef double describe(self, double* value) except? -1 nogil:
        raise NotImplementedError("A survival tree's leaves are described by `leaf_steps`.")


ctypedef LogRank Scanned
include "scan.pxi"
