from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.grow.criteria.base cimport Criterion, Stake
from treeforge._kernels.grow.criteria.coarse cimport Coarsener
from treeforge._kernels.simd.vectors cimport Bins, ClassNode, PackedNode


cdef class ClassCounts(Criterion):
    cdef Py_ssize_t n_slots, pitch

    cdef const int32_t* slots  # of each output and position, `pitch` apart
    cdef int32_t* present  # the slots that occur in the node
    cdef int n_present
    cdef int64_t* totals  # of each slot
    cdef int64_t* left
    cdef Stake* class_stakes  # of each slot, for a unit of weight
    cdef ClassNode node  # the same, for the vector routines
    cdef int32_t* histogram  # a series of bins for each slot
    cdef int32_t* carries
    cdef PackedNode packed  # has no quads unless they are fewer than the outputs
    cdef bint is_packed
    cdef bint skips_runs, is_entropy
    cdef int32_t* sketched  # the slots that occur in a sketched node

    cdef Coarsener coarsener
    cdef int64_t* coarse_totals  # of each slot, where real weights are rounded for the bins

    cdef bint can_bin(self) noexcept nogil
    cdef void weigh_for_bins(self) noexcept nogil
    cdef void fill_histogram(self, const int32_t* codes, const Bins* bins) noexcept nogil
    cdef double class_stake(self, double share) noexcept nogil
    cdef int32_t heaviest(self, int place) noexcept nogil


cdef inline double class_imbalance(ClassCounts counts, int slot) noexcept nogil:
    """The difference of a class's shares of the two sides, times both their weights; zero if it is only rounding."""
    cdef int64_t left = counts.left[slot], right = counts.totals[slot] - left
    cdef double first = <double>left * (counts.weight - counts.left_weight - right)
    cdef double second = <double>right * (counts.left_weight - left)
    return first - second if fabs(first - second) > 1e-15 * first else 0
