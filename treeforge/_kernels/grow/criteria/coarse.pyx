from libc.math cimport sqrt

from treeforge._kernels.grow.criteria.base cimport MAX_BINS, Shortcuts
from treeforge._kernels.simd.vectors cimport PADDING, Response, simd

cdef enum:
    RESIDUAL_SUM = 1 << 29


cdef class Coarsener(Workspace):
    """Rounds a node's weights and responses to 32 bits for simd/fit/coarse.h, and says how far off bounds can be."""

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_responses, bint is_deviance):
        n_responses = min(n_responses, COARSE_RESPONSES)
        cdef Py_ssize_t n_series = 4 * (n_responses // 2 + 1)
        self.node.is_deviance, self.node.pitch = is_deviance, (n_rows + PADDING) & ~15
        self.node.quads = <int32_t*>self.reserve(n_series * self.node.pitch, sizeof(int32_t))
        self.node.responses = <Response*>self.reserve(n_responses, sizeof(Response))
        self.cells = <int32_t*>self.reserve(n_series * (MAX_BINS + PADDING), sizeof(int32_t))
        self.rounded = <int32_t*>self.reserve(n_rows, sizeof(int32_t))

    cdef void weigh(self, Criterion criterion) noexcept nogil:
        """Whole weights serve as they are. Others are rounded up, each by at most one unit."""
        self.node.n, self.is_rounded = criterion.n, not criterion.counts
        if not self.is_rounded:
            self.node.weights, self.node.weight, self.unit, self.lightest = criterion.counts, criterion.weight, 1, 1
            return
        self.lightest = simd.coarsen_weights(criterion.real_weights, criterion.n, self.rounded, &self.node.weight)
        self.node.weights, self.unit = self.rounded, 2.0 ** 32

    cdef void offer(self, Criterion criterion, int n_responses, double gain_factor) noexcept nogil:
        """Offer bounds for the node just weighed.

        The criterion's gain is `gain_factor` times the drop in the responses' weighted squared error or deviance.
        Its responses may be off by `resolution`, and have ranges of at most `widest`.
        """
        cdef Shortcuts* shortcuts = &criterion.shortcuts
        cdef double n = self.node.n, weight = self.node.weight, highest = 0, sum_error, low, high
        cdef double moved = n if self.is_rounded else 0  # the weight that rounding has added
        cdef double coarsening = RESIDUAL_SUM / (self.spread / self.unit + moved * self.widest)
        cdef Response* response
        cdef int k
        self.node.n_responses = n_responses
        for k in range(n_responses):
            response = &self.node.responses[k]
            low, high = self.extents[k].low * self.scale, self.extents[k].high * self.scale
            response.mean, highest = self.means[k] * coarsening, max(highest, high)
            response.largest_rise = max((high - self.means[k]) * coarsening, 1e-20)
            response.largest_fall = max((self.means[k] - low) * coarsening, 1e-20)
        simd.make_quads(self.targets, self.pitch, self.scale, self.means, coarsening, &self.node)
        shortcuts.max_bins = self.node.n // (4 if self.node.is_deviance else 2) + 1

        if self.node.is_deviance:
            # A side's sum is off by the rounding of its rows, of float32 and of the weights. The deviance changes by
            # that times a logarithm, which is below 24 for ratios of 32-bit numbers, on each side.
            sum_error = 2 * n + coarsening * (weight * self.resolution + moved * highest)
            shortcuts.gain_per_bound = gain_factor * self.unit / coarsening
            shortcuts.bound_error = 0
            shortcuts.bound_slack = 48 * n_responses * sum_error
            for k in range(n_responses):
                shortcuts.bound_slack += 2e-5 * weight * self.node.responses[k].mean
            self.node.least_sum = shortcuts.bound_slack
        else:
            shortcuts.gain_per_bound = gain_factor * self.unit * weight / coarsening / coarsening
            shortcuts.bound_error = sqrt(n_responses) * (
                2 * sqrt(n / (weight * self.lightest)) + 2 * coarsening * self.resolution
            )
            shortcuts.bound_slack = n_responses * moved / weight * (self.widest * coarsening) ** 2
