from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.criteria.coarse cimport Coarsener


cdef class Sums(Criterion):
    cdef const double[:, ::1] y

    # In the node, a target in fixed point is `target * scale - origins[output]`.
    cdef double scale, widest  # the latter is the greatest range of an output, not scaled
    cdef double spread  # no output's weighted distances from its origin add up to more, in fixed point
    cdef double resolution  # means in fixed point that differ by less may be equal
    cdef bint keeps_lowest_origin  # so that no term is negative
    cdef double* origins
    cdef double* targets  # of each output and position, `capacity` apart
    cdef int64_t* terms  # weight times target, likewise
    cdef int64_t* totals  # of each output
    cdef int64_t* left
    cdef Coarsener coarsener  # of a criterion that offers bounds

    cdef int reserve_shortcuts(self, bint is_deviance) except -1
    cdef double centre(self, Py_ssize_t output, double scale) noexcept nogil
    cdef void offer_bounds(self, double gain_factor) noexcept nogil
    cdef void fix_terms(self, Py_ssize_t output) noexcept nogil
    cdef double mean(self, Py_ssize_t output, double weight) noexcept nogil


cdef inline void add_terms(Sums sums, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t output
    for output in range(sums.n_outputs):
        sums.left[output] += sums.terms[output * sums.capacity + position]


cdef inline double imbalance(Sums sums, Py_ssize_t output) noexcept nogil:
    """The difference of the two sides' means, times both their weights."""
    cdef double left = sums.left[output], right = sums.totals[output] - sums.left[output]
    return left * <double>(sums.weight - sums.left_weight) - right * <double>sums.left_weight
