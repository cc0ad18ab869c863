from libc.stdint cimport int32_t

from treeforge._kernels.simd.vectors cimport Bins, Cut, Span

cdef extern from "simd/fit/routines.h":
    ctypedef enum MissingSide "tf_missing_side":
        NO_MISSING "TF_NO_MISSING", MISSING_RIGHT "TF_MISSING_RIGHT", MISSING_LEFT "TF_MISSING_LEFT"


cdef struct Ordering:  # one way to order the node's rows
    int32_t feature
    int draw  # when the feature was drawn; the earlier wins a tie
    int direction  # of the feature's monotonic constraint
    MissingSide missing
    double threshold  # if it was drawn at random

    int32_t* codes
    Span span
    int32_t first_cut  # lower ones are not tried

    Bins bins
    double upper_bound
    Cut cut
    double middle
