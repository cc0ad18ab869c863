from libc.float cimport DBL_MAX
from libc.math cimport fabs, isinf
from libc.string cimport memset

from treeforge._kernels.common.numbers cimport exponent_above, power_of_two
from treeforge._kernels.grow.criteria.base cimport fixed_weight, true_weight
from treeforge._kernels.simd.vectors cimport (
    COARSE_RESPONSES, DEVIANCE, NOT_SKETCHED, ROW_PITCH, SKETCH_RESPONSES, SQUARES, TARGET_BITS,
    Batch, Bins, Bounds, Extent, Rows, Taken, simd
)

cdef enum:
    MAX_LIGHT_WEIGHT = 1 << 12  # up to here, the rounding of all rows together is far below one outlier

cdef double FAR_FROM_ZERO = 1e100


cdef class Sums(Criterion):
    """Weighted sums of the targets. Each node puts them in fixed point anew.

    A light node measures them from its lowest, in steps fitted to its range. In a heavy one an outlier would make such
    steps too coarse, so it measures from the middle, and fits the steps to the sum of all distances from there.
    """

    def __init__(self, const double[:, ::1] y, strategy):
        Criterion.__init__(self, y.shape[0], y.shape[1], strategy)
        self.y = y
        self.targets = <double*>self.reserve(max(self.capacity, ROW_PITCH) * self.n_outputs, sizeof(double))
        self.terms = <int64_t*>self.reserve(self.capacity * self.n_outputs, sizeof(int64_t))
        self.origins = <double*>self.reserve(self.n_outputs, sizeof(double))
        self.totals = <int64_t*>self.reserve(self.n_outputs, sizeof(int64_t))
        self.left = <int64_t*>self.reserve(self.n_outputs, sizeof(int64_t))

    cdef int reserve_shortcuts(self, bint is_deviance) except -1:
        """For a criterion that is the drop in squared error or in Poisson deviance."""
        self.coarsener = Coarsener(self.capacity, self.n_outputs, is_deviance)
        self.sketch.needs_positive_sums = is_deviance
        if self.n_outputs <= SKETCH_RESPONSES:
            self.reserve_sketch(DEVIANCE if is_deviance else SQUARES, self.n_outputs + 1)
            self.sketches_batches = True
        self.sketch.n_sums = self.n_outputs
        return 0

    cdef int make_sketch(self) noexcept nogil:
        if self.n > self.screen_rows or not self.sketch.words:
            return NOT_SKETCHED
        cdef Rows rows = Rows(self.rows, self.counts, self.tree_rows.weights.real)
        self.sketch.n = self.sketch.n_cuts = self.n
        return simd.sketch_targets(&rows, &self.y[0, 0], self.targets, &self.sketch)

    cdef bint sketch_batch(self, Batch* batch) noexcept nogil:
        return simd.sketch_batch_targets(batch, &self.y[0, 0], self.sketch.kind)

    cdef int load(self) except -1 nogil:
        cdef Extent extent
        cdef double* targets
        cdef double widest = 0
        cdef Py_ssize_t output, n = self.n, n_outputs = self.n_outputs
        for output in range(n_outputs):
            targets = self.targets + output * self.capacity
            extent = simd.read_doubles(&self.y[0, output], n_outputs, self.rows, n, targets)
            self.origins[output], widest = extent.low, max(widest, extent.high - extent.low)
            if self.coarsener is not None and output < COARSE_RESPONSES:
                self.coarsener.extents[output] = extent
        if widest == 0:
            return False

        self.fix_weights()
        cdef double spread = 0, to_one = power_of_two(-exponent_above(widest))
        cdef int bits = TARGET_BITS
        if self.weight > MAX_LIGHT_WEIGHT:
            for output in range(n_outputs):
                spread = max(spread, self.centre(output, to_one))
            bits = 61 - exponent_above(spread)
        self.widest, self.scale = widest, power_of_two(bits - exponent_above(widest))
        self.spread = spread * power_of_two(bits) if spread else self.weight * (widest * self.scale) / 4
        self.resolution = 1 if self.counts else max(n, 1024) * power_of_two(-60)
        for output in range(n_outputs):
            self.origins[output] *= self.scale
            if fabs(self.origins[output]) > FAR_FROM_ZERO:  # only a constant output can lie so far out
                self.origins[output], self.totals[output] = FAR_FROM_ZERO, 0
                memset(self.terms + output * self.capacity, 0, n * sizeof(int64_t))
            else:
                self.fix_terms(output)
        if n == 2:
            self.unbeatable_gain = -DBL_MAX  # there is one way to split
        return True

    cdef double centre(self, Py_ssize_t output, double scale) noexcept nogil:
        """Move the origin to the target nearest the mean, and return the weighted distances from it, times `scale`."""
        cdef const double* targets = self.targets + output * self.capacity
        cdef double origin = self.origins[output] * scale
        cdef double spread = simd.sum_distances(targets, self.counts, self.real_weights, self.n, scale, origin)
        if self.keeps_lowest_origin or not spread > 0:
            return spread
        cdef double mean = origin + spread / self.weight
        cdef Extent nearest = simd.find_nearest(targets, self.n, scale, mean)
        cdef bint is_low_nearer = mean - nearest.low * scale <= nearest.high * scale - mean
        self.origins[output] = nearest.low if is_low_nearer else nearest.high
        return simd.sum_distances(targets, self.counts, self.real_weights, self.n, scale, self.origins[output] * scale)

    cdef void offer_bounds(self, double gain_factor) noexcept nogil:
        cdef double origin
        cdef Py_ssize_t output
        if self.n < self.bin_rows or self.n_outputs > COARSE_RESPONSES or isinf(self.widest):
            return
        for output in range(self.n_outputs):
            origin = self.origins[output]
            if fabs(origin) > 1e17 * self.widest * self.scale:  # beyond float32, once it is scaled
                return
            self.coarsener.means[output] = origin + <double>self.totals[output] / self.weight
        self.coarsener.targets, self.coarsener.pitch, self.coarsener.scale = self.targets, self.capacity, self.scale
        self.coarsener.resolution, self.coarsener.widest = self.resolution, self.widest * self.scale
        self.coarsener.spread = 2 * self.spread + self.weight * self.resolution
        self.coarsener.weigh(self)
        self.coarsener.offer(self, self.n_outputs, gain_factor)

    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil:
        bounds[0] = simd.bound_coarse_bins(codes, bins, &self.coarsener.node, self.coarsener.cells)
        return 0

    cdef void fix_terms(self, Py_ssize_t output) noexcept nogil:
        """The last vector may run on into the next output's terms, so the outputs must come in order."""
        cdef double* targets = self.targets + output * self.capacity
        cdef int64_t* terms = self.terms + output * self.capacity
        cdef double origin = self.origins[output]
        cdef bint is_light = self.weight <= MAX_LIGHT_WEIGHT
        cdef int i
        if self.counts:
            self.totals[output] = simd.fix_targets(targets, self.counts, self.n, self.scale, origin, is_light, terms)
            return
        self.totals[output] = 0
        for i in range(self.n):
            terms[i] = <int64_t>(fixed_weight(self, i) * (targets[i] * self.scale - origin))
            self.totals[output] += terms[i]

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t output
        Criterion.clear(self)
        for output in range(self.n_outputs):
            self.left[output] = 0

    cdef void swap_sides(self) noexcept nogil:
        cdef Py_ssize_t output
        Criterion.swap_sides(self)
        for output in range(self.n_outputs):
            self.left[output] = self.totals[output] - self.left[output]

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        cdef Py_ssize_t i, output
        cdef int64_t taken = 0
        for i in range(n):
            taken += fixed_weight(self, positions[i])
        self.left_rows += n
        self.left_weight += taken
        for output in range(self.n_outputs):
            self.left[output] += sum_at(self.terms + output * self.capacity, positions, n)

    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        cdef Py_ssize_t output
        cdef Taken taken = Taken(0, 0)
        if not self.counts:
            Criterion.move_between(self, codes, start, stop, scratch)
            return
        for output in range(self.n_outputs):
            taken = simd.weigh_terms(
                codes, self.n, start, stop, self.counts, self.terms + output * self.capacity, self.left + output
            )
        self.left_rows += taken.rows
        self.left_weight += taken.weight

    cdef double side_value(self, bint left) noexcept nogil:
        cdef double total = self.left[0] if left else self.totals[0] - self.left[0]
        cdef double weight = self.left_weight if left else self.weight - self.left_weight
        return (self.origins[0] + total / weight) / self.scale

    cdef void sum_response(self, int response, const int32_t* groups, int64_t* sums) noexcept nogil:
        cdef int i
        for i in range(self.n):
            sums[groups[i]] += self.terms[response * self.capacity + i]

    cdef double mean(self, Py_ssize_t output, double weight) noexcept nogil:
        """Taken from the first target, so equal targets give just that; and by halves, so nothing overflows."""
        cdef double first = self.y[self.rows[0], output], half = 0
        cdef int i
        for i in range(1, self.n):
            half += true_weight(self, i) / weight * (self.y[self.rows[i], output] / 2 - first / 2)
        return first + half + half


cdef inline int64_t sum_at(const int64_t* terms, const int32_t* positions, int n) noexcept nogil:
    cdef int64_t total = 0
    cdef int i
    for i in range(n):
        total += terms[positions[i]]
    return total
