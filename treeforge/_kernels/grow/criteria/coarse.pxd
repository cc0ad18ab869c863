from libc.stdint cimport int32_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.simd.vectors cimport COARSE_RESPONSES, CoarseNode, Extent


cdef class Coarsener(Workspace):
    cdef CoarseNode node
    cdef int32_t* cells  # for `bound_coarse_bins`
    cdef int32_t* rounded  # weights
    cdef bint is_rounded
    cdef double unit  # of coarse weight, in the criterion's fixed point
    cdef double lightest  # no coarse weight is less

    # Fill these, then call `offer`. A response is `targets * scale`; the responses are `pitch` apart.
    cdef const double* targets
    cdef Py_ssize_t pitch
    cdef double scale, resolution, widest
    cdef double spread  # no response's weighted distances from its mean add up to more, in the criterion's fixed point
    cdef Extent extents[COARSE_RESPONSES]  # of the targets
    cdef double means[COARSE_RESPONSES]

    cdef void weigh(self, Criterion criterion) noexcept nogil
    cdef void offer(self, Criterion criterion, int n_responses, double gain_factor) noexcept nogil
