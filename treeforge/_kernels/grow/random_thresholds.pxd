"""How extra trees draw a feature's one cut."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.random cimport next_below, next_fraction
from treeforge._kernels.grow.split_search cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.simd.vectors cimport Extent


cdef inline bint draw_threshold(Ordering* ordering, Extent extent, uint64_t random) noexcept nogil:
    """Tell whether the feature varies. If so, set the threshold and the side of the missing values."""
    cdef bint missing_left = False
    if extent.low < extent.high:
        ordering.threshold = threshold_between(extent.low, extent.high, next_fraction(&random))
        missing_left = extent.has_missing and next_below(&random, 2)
    elif extent.low == extent.high and extent.has_missing:
        ordering.threshold = extent.low
    else:
        return False
    ordering.threshold += 0.0  # which of -0.0 and 0.0 is found lowest depends on the number of lanes
    ordering.missing = NO_MISSING if not extent.has_missing else MISSING_LEFT if missing_left else MISSING_RIGHT
    return True


cdef inline double threshold_between(double low, double high, double fraction) noexcept nogil:
    """An infinity is split off first, since no draw is uniform up to it."""
    cdef double threshold = DBL_MAX if high == INFINITY else low * (1 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


cdef inline int32_t find_code_above(const double* values, int32_t low, int32_t high, double threshold) noexcept nogil:
    """The first code after `low` whose value exceeds the threshold, or the one after `high`."""
    cdef int32_t half, size = high - low + 1
    while size > 1:
        half = size // 2
        low += half & -<int32_t>(values[low + half] <= threshold)
        size -= half
    return low + 1
