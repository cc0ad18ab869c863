cimport cython
from libc.math cimport INFINITY, fabs, isinf
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.numbers cimport bit_length, exponent_above, power_of_two
from treeforge._kernels.common.sorting cimport Sorter, code_of, make_key, position_of
from treeforge._kernels.grow.criteria.base cimport Criterion, fixed_weight, true_weight
from treeforge._kernels.grow.criteria.median_list cimport Link, MedianList, empty_lists
from treeforge._kernels.grow.criteria.sums cimport Sums
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Cut
from treeforge._kernels.table.ranking cimport Ranking, rank

cdef enum:
    KEPT_BITS = 24  # of every distance, at least
    MIN_TIER_BITS = 8
    MAX_TIERS = 2048 // MIN_TIER_BITS
    ROOM_BITS = 950  # distances are scaled to this size, so that neither small ones nor weighted sums leave float64
    MAX_MEAN_WEIGHT = 8  # of a node's rows; beyond it, scanning them is faster than listing their copies
    USUAL_WEIGHT = 4  # so many copies are written for every row, which saves a branch
    MAX_IDEAL_ROWS = 8

cdef double[2] PENALTIES = [-INFINITY, 0]  # for a cut that is forbidden or allowed: a branch would be mispredicted


cdef struct RankedRow:
    int64_t weight
    int64_t term  # weight times distance, in the fixed point of its tier
    double distance  # from the node's median, with its sign
    int32_t tier, position


cdef struct Side:
    Py_ssize_t median  # the place of its lower median, once `find_median` has caught up
    int64_t below  # the weight of its rows before that place
    int64_t* between  # for each tier, the terms of its rows before that place, less those before the node's median
    uint64_t flip  # turns the bits of `is_left` into its own


cdef struct Output:
    RankedRow* ranked  # the node's rows, in the order of their targets
    int32_t* places  # in that order, of each position
    uint64_t* is_left  # a bit for each place
    Py_ssize_t median
    int64_t below
    int n_tiers
    double* units  # of each tier
    double scale  # of the first tier
    Side left, right
    int64_t* copies  # of each row's distance, one for each unit of its weight, in the fixed point of the first tier
    int32_t* first_links  # of each position


@cython.final
cdef class AbsoluteError(Sums):
    """Each side keeps track of its weighted median, which moves a step or two as a row changes sides.

    A side gains by predicting its own median in place of the node's. Only the rows between the two enter that gain by
    their values, so an outlier enters it only where it is a median. To keep small distances exact beside it, distances
    are sorted into tiers by size, and each tier has its own fixed point.

    The steps of a median are hard to predict. So where weights are small and whole, a row counts as that many copies,
    and median_list.pxd finds the gains of all cuts at once.
    """

    cdef int32_t* target_ranks  # of each output and row of the table
    cdef Sorter sorter
    cdef Output* outputs
    cdef bint has_whole_gains  # the weights are whole, and each output has one tier

    cdef int64_t max_copies
    cdef int32_t* order  # of the links
    cdef MedianList lists[2]  # as the copies are taken out from the left, and from the right
    cdef double* gains  # of the cut before each sorted row

    def __init__(self, y, strategy):
        Sums.__init__(self, y, strategy)
        self.sorter, self.row_cost = Sorter(self.capacity), 8 * self.n_outputs
        self.target_ranks = <int32_t*>self.reserve(self.capacity * self.n_outputs, sizeof(int32_t))
        self.outputs = <Output*>self.reserve(self.n_outputs, sizeof(Output))
        self.max_copies = min(self.capacity + 256, INT32_MAX - 256) if strategy.median_lists else 0
        self.order = <int32_t*>self.reserve(self.max_copies, sizeof(int32_t))
        for side in range(2):
            self.lists[side].links = <Link*>self.reserve(self.max_copies + 2, sizeof(Link))
            self.lists[side].savings = <int64_t*>self.reserve(self.max_copies + 1, sizeof(int64_t)) + 1
        self.gains = <double*>self.reserve(self.capacity, sizeof(double))
        cdef Py_ssize_t k, row
        cdef Output* output
        cdef Ranking ranking
        for k in range(self.n_outputs):
            output = &self.outputs[k]
            output.ranked = <RankedRow*>self.reserve(self.capacity, sizeof(RankedRow))
            output.places = <int32_t*>self.reserve(self.capacity, sizeof(int32_t))
            output.is_left = <uint64_t*>self.reserve(self.capacity // 64 + 1, sizeof(uint64_t))
            output.units = <double*>self.reserve(MAX_TIERS, sizeof(double))
            output.left.between = <int64_t*>self.reserve(MAX_TIERS, sizeof(int64_t))
            output.right.between = <int64_t*>self.reserve(MAX_TIERS, sizeof(int64_t))
            output.copies = <int64_t*>self.reserve(self.max_copies + 2, sizeof(int64_t))
            output.first_links = <int32_t*>self.reserve(self.capacity, sizeof(int32_t))
            with nogil:
                for row in range(self.capacity):
                    self.targets[row] = self.y[row, k]
                rank(self.targets, self.capacity, self.target_ranks + k * self.capacity, self.sorter, &ranking)

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not self.load_medians():
            return False
        if self.counts and self.n > 2 and self.weight <= min(self.max_copies, MAX_MEAN_WEIGHT * <int64_t>self.n):
            self.offer_lists()
        return True

    cdef int load_medians(self) except -1 nogil:
        if not Sums.load(self):
            return False
        cdef double widest = 0
        cdef Py_ssize_t k
        for k in range(self.n_outputs):
            self.order_rows(k)
            widest = max(widest, self.target_at(k, self.n - 1) - self.target_at(k, 0))
        cdef double scale = power_of_two(ROOM_BITS - exponent_above(widest))
        self.has_whole_gains = self.counts != NULL
        for k in range(self.n_outputs):
            self.measure_distances(k, scale)
            self.has_whole_gains &= self.outputs[k].n_tiers == 1
        self.gain_unit = self.weight_unit / scale / self.n_outputs
        self.clear()
        return True

    cdef inline double target_at(self, Py_ssize_t k, Py_ssize_t place) noexcept nogil:
        return self.targets[k * self.capacity + self.outputs[k].ranked[place].position]

    cdef int order_rows(self, Py_ssize_t k) except -1 nogil:
        cdef Output* output = &self.outputs[k]
        cdef Py_ssize_t place, position
        for position in range(self.n):
            self.sorter.keys[position] = make_key(self.target_ranks[k * self.capacity + self.rows[position]], position)
        self.sorter.sort(self.sorter.keys, self.n, 0, self.capacity)
        for place in range(self.n):
            position = position_of(self.sorter.keys[place])
            output.places[position] = place
            output.ranked[place].position, output.ranked[place].weight = position, fixed_weight(self, position)
            count_work(&self.work, 4)
        output.median = output.below = 0
        while 2 * (output.below + output.ranked[output.median].weight) < self.weight:
            output.below += output.ranked[output.median].weight
            output.median += 1
        return 0

    cdef int measure_distances(self, Py_ssize_t k, double scale) except -1 nogil:
        """Go inwards from both ends, and begin a tier where the last one has too few bits."""
        cdef Output* output = &self.outputs[k]
        cdef double median = self.target_at(k, output.median), size, tier_scale = 0, tier_floor = 0
        cdef int bits = 61 - bit_length(self.weight) if self.counts else 0, exponent
        cdef Py_ssize_t place, low = 0, high = self.n - 1
        for place in range(self.n):
            output.ranked[place].distance = scaled_difference(self.target_at(k, place), median, scale)
            count_work(&self.work, 4)
        output.n_tiers = 0
        while low <= high:
            size, tier_floor = max(fabs(output.ranked[low].distance), fabs(output.ranked[high].distance)), 0
            if size or not output.n_tiers:
                exponent = exponent_above(size)
                tier_scale = power_of_two(bits - exponent)
                tier_floor = power_of_two(exponent - max(bits - KEPT_BITS, <int>MIN_TIER_BITS)) * (exponent > -1000)
                output.units[output.n_tiers] = 2 / tier_scale
                output.n_tiers += 1
            while low <= high and -output.ranked[low].distance >= tier_floor:
                self.fix_term(&output.ranked[low], output.n_tiers - 1, tier_scale)
                low += 1
            while low <= high and output.ranked[high].distance >= tier_floor:
                self.fix_term(&output.ranked[high], output.n_tiers - 1, tier_scale)
                high -= 1
        output.scale = 2 / output.units[0]
        return 0

    cdef inline void fix_term(self, RankedRow* row, int tier, double scale) noexcept nogil:
        cdef double distance = row.distance * scale
        row.tier, row.term = tier, row.weight * <int64_t>distance if self.counts else <int64_t>(row.weight * distance)

    cdef int offer_lists(self) except -1 nogil:
        cdef Py_ssize_t k, place, copy, link
        cdef Output* output
        cdef RankedRow row
        for k in range(self.n_outputs):
            output, link = &self.outputs[k], 1
            for place in range(self.n):
                row = output.ranked[place]
                for copy in range(USUAL_WEIGHT):
                    output.copies[link + copy] = <int64_t>(row.distance * output.scale)
                for copy in range(USUAL_WEIGHT, row.weight):
                    output.copies[link + copy] = output.copies[link]
                output.first_links[row.position] = link
                link += row.weight
                count_work(&self.work, 2)
        self.shortcuts.tries_all_cuts = True
        if self.n <= MAX_IDEAL_ROWS and self.n_outputs == 1 and self.has_whole_gains:
            self.unbeatable_gain = self.ideal_gain()
        return 0

    cdef double ideal_gain(self) except -1 nogil:
        """No feature does better than the targets' own order. Among few rows, one often does as well."""
        cdef double ideal = 0
        cdef int i
        for i in range(self.n):
            self.sorter.keys[i] = self.outputs[0].ranked[i].position
        self.add_gains(0, self.sorter.keys)
        for i in range(1, self.n):
            ideal = max(ideal, self.gains[i])
        return ideal

    cdef int add_gains(self, Py_ssize_t k, const uint64_t* keys) except -1 nogil:
        """Add an output's part to the gain of each cut of the sorted rows, counting in steps of its first tier."""
        cdef Output* output = &self.outputs[k]
        cdef Py_ssize_t i, copy, taken = 0, n = self.n, last = self.weight - 1
        cdef int32_t link, weight
        cdef int32_t* order = self.order
        cdef const int32_t* counts = self.counts
        cdef const int32_t* first_links = output.first_links
        for i in range(n):
            link, weight = first_links[position_of(keys[i])], counts[position_of(keys[i])]
            for copy in range(USUAL_WEIGHT):
                order[taken + copy] = link + <int32_t>copy
            for copy in range(USUAL_WEIGHT, weight):
                order[taken + copy] = link + <int32_t>copy
            taken += weight
        count_work(&self.work, 4 * n)
        empty_lists(self.lists[0], self.lists[1], output.copies, self.weight, order, &self.work)
        cdef const int64_t* from_left = self.lists[0].savings
        cdef const int64_t* from_right = self.lists[1].savings + last
        cdef int64_t unsplit = from_left[last]
        cdef double step = output.units[0] / 2
        cdef double* gains = self.gains
        taken = 0
        for i in range(1, n):
            taken += counts[position_of(keys[i - 1])]
            gains[i] = (gains[i] if k else 0) + (from_left[taken - 1] + from_right[-taken] - unsplit) * step
        return 0

    cdef int try_all_cuts(self, const int32_t* codes, const Limits* limits, Cut* best) except -1 nogil:
        """The lists give the very gains of the scan if those are whole. Otherwise they leave it a few cuts to try."""
        cdef uint64_t* keys = self.sorter.keys
        cdef int32_t low = INT32_MAX, high = 0, code
        cdef int i, first = limits.min_rows, last = self.n - limits.min_rows
        cdef double highest = -INFINITY, error = 0
        for i in range(self.n):
            keys[i], low, high = make_key(codes[i], i), min(low, codes[i]), max(high, codes[i])
        self.sorter.sort(keys, self.n, low, high)
        for i in range(self.n_outputs):
            self.add_gains(i, keys)
            error += 0 if self.has_whole_gains else self.outputs[i].units[0] * (2 * self.weight + 65536)
        for i in range(first, last + 1):
            code = code_of(keys[i])
            self.gains[i] += PENALTIES[(code > <int32_t>code_of(keys[i - 1])) & (code >= limits.first_cut)]
            highest = max(highest, self.gains[i])
        if highest + error <= best.gain:
            return 0

        while self.gains[first] < highest - 2 * error:
            first += 1
        if self.has_whole_gains:
            best[0] = Cut(highest, code_of(keys[first]), 0)
            for i in range(first):
                best.left_weight += self.counts[position_of(keys[i])]
            return 0
        while self.gains[last] < highest - 2 * error:
            last -= 1
        for i in range(first):
            self.order[i] = position_of(keys[i])
        self.clear()
        self.move_rows(self.order, first)
        return self.scan(keys + first, last - first, code_of(keys[last]), <Limits*>limits, best)

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t k, tier
        cdef Output* output
        Sums.clear(self)
        for k in range(self.n_outputs):
            output = &self.outputs[k]
            memset(output.is_left, 0, (self.n // 64 + 1) * sizeof(uint64_t))
            output.left = Side(output.median, 0, output.left.between, 0)
            output.right = Side(output.median, output.below, output.right.between, ~<uint64_t>0)
            for tier in range(output.n_tiers):
                output.left.between[tier] = output.right.between[tier] = 0

    cdef void swap_sides(self) noexcept nogil:
        cdef Py_ssize_t k
        Sums.swap_sides(self)
        for k in range(self.n_outputs):
            self.outputs[k].left, self.outputs[k].right = self.outputs[k].right, self.outputs[k].left

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        cdef int i
        self.left_rows += n
        for i in range(n):
            self.left_weight += fixed_weight(self, positions[i])
            self.move_left(positions[i])

    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        Criterion.move_between(self, codes, start, stop, scratch)

    cdef inline void start_scan(self) noexcept nogil:
        pass

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t k, place
        cdef Output* output
        cdef RankedRow row
        cdef int64_t low_in_node, low_in_left, low_in_right
        for k in range(self.n_outputs):
            output = &self.outputs[k]
            place = output.places[position]
            row, low_in_node = output.ranked[place], place < output.median
            low_in_left, low_in_right = place < output.left.median, place < output.right.median
            output.is_left[place >> 6] ^= <uint64_t>1 << (place & 63)
            output.left.below += row.weight * low_in_left
            output.right.below -= row.weight * low_in_right
            output.left.between[row.tier] += row.term * (low_in_left - low_in_node)
            output.right.between[row.tier] -= row.term * (low_in_right - low_in_node)

    cdef inline double gain(self, double to_beat) noexcept nogil:
        cdef int64_t left = self.left_weight, right = self.weight - self.left_weight
        cdef double gain = 0
        cdef Py_ssize_t k
        cdef Output* output
        if not (left and right):
            return -INFINITY
        for k in range(self.n_outputs):
            output = &self.outputs[k]
            self.work += find_median(output, &output.left, left) + find_median(output, &output.right, right)
            if self.has_whole_gains:
                gain += (whole_gain(output, &output.left, left) + whole_gain(output, &output.right, right)) * (
                    output.units[0] / 2
                )
            else:
                gain += side_gain(output, &output.left, left) + side_gain(output, &output.right, right)
        return gain

    cdef double median(self, Py_ssize_t k, bint left) noexcept nogil:
        """Where the weight divides evenly between two targets, their mean."""
        cdef Output* output = &self.outputs[k]
        cdef Side* side = &output.left if left else &output.right
        cdef int64_t weight = self.left_weight if left else self.weight - self.left_weight
        find_median(output, side, weight)
        cdef bint is_even = 2 * (side.below + output.ranked[side.median].weight) == weight
        cdef double low = self.target_at(k, side.median)
        cdef double high = self.target_at(k, next_place(output, side)) if is_even else low
        return low if low == high else low / 2 + high / 2

    cdef double side_value(self, bint left) noexcept nogil:
        return self.median(0, left)

    cdef double describe(self, double* value) except? -1 nogil:
        cdef double weight = self.weigh(), impurity = 0
        cdef double scale = power_of_two(-exponent_above(weight) - bit_length(self.n_outputs))  # against overflow
        cdef bint differ = self.load_medians()
        cdef Py_ssize_t i, k
        for k in range(self.n_outputs):
            value[k] = self.median(k, False) if differ else self.y[self.rows[0], k]
            for i in range(self.n):
                impurity += fabs(scaled_difference(self.y[self.rows[i], k], value[k], true_weight(self, i) * scale))
        return impurity / (weight * scale) / self.n_outputs


cdef inline double scaled_difference(double a, double b, double scale) noexcept nogil:
    """(a - b) * scale, even where a - b overflows."""
    return a * scale - b * scale if isinf(a - b) else (a - b) * scale


cdef inline Py_ssize_t next_place(const Output* output, const Side* side) noexcept nogil:
    """The place of the side's first row after its median. There must be one."""
    cdef Py_ssize_t word = side.median >> 6
    cdef uint64_t bits = (output.is_left[word] ^ side.flip) & (~<uint64_t>1 << (side.median & 63))
    while not bits:
        word += 1
        bits = output.is_left[word] ^ side.flip
    return 64 * word + bit_length(bits & (~bits + 1)) - 1


cdef inline Py_ssize_t previous_place(const Output* output, const Side* side) noexcept nogil:
    cdef Py_ssize_t word = side.median >> 6
    cdef uint64_t bits = (output.is_left[word] ^ side.flip) & ((<uint64_t>1 << (side.median & 63)) - 1)
    while not bits:
        word -= 1
        bits = output.is_left[word] ^ side.flip
    return 64 * word + bit_length(bits) - 1


cdef inline int find_median(const Output* output, Side* side, int64_t weight) noexcept nogil:
    """Step to the side's row at which half its weight is reached. Return the number of steps."""
    cdef const RankedRow* row
    cdef int64_t is_own
    cdef int n_steps = 0
    while 2 * side.below >= weight:
        side.median = previous_place(output, side)
        row = &output.ranked[side.median]
        side.below -= row.weight
        side.between[row.tier] -= row.term
        n_steps += 1
    while True:
        row = &output.ranked[side.median]
        is_own = (output.is_left[side.median >> 6] ^ side.flip) >> (side.median & 63) & 1
        if 2 * (side.below + row.weight * is_own) >= weight:
            return n_steps
        side.below += row.weight * is_own
        side.between[row.tier] += row.term * is_own
        side.median = next_place(output, side)
        n_steps += 1


cdef inline double side_gain(const Output* output, const Side* side, int64_t weight) noexcept nogil:
    """Twice the terms strictly between the two medians, and their distance times the weight beyond less the rest."""
    cdef const RankedRow* row = &output.ranked[side.median]
    cdef int64_t is_low = side.median < output.median
    cdef double gain = row.distance * (weight - 2 * (side.below + row.weight * is_low))
    cdef int tier
    for tier in range(output.n_tiers):
        gain += output.units[tier] * (side.between[tier] + row.term * (is_low & (tier == row.tier)))
    return gain


cdef inline int64_t whole_gain(const Output* output, const Side* side, int64_t weight) noexcept nogil:
    """The same in steps of the only tier, so that nothing is rounded."""
    cdef const RankedRow* row = &output.ranked[side.median]
    return <int64_t>(row.distance * output.scale) * (weight - 2 * side.below) + 2 * side.between[0]


ctypedef AbsoluteError Scanned
include "scan.pxi"
