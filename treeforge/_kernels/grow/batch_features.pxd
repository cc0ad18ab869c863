from libc.stdint cimport int32_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.simd.vectors cimport Batch, BatchTable


cdef class BatchFeatures(Workspace):
    cdef FeatureCodes features
    cdef BatchTable table
    cdef int32_t* level_codes  # of one node

    cdef int try_round(self, Batch* batch, int round) except -1 nogil


cdef bint can_read(FeatureCodes features) except -1
