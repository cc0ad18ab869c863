"""How extra trees draw a feature's one cut."""

from cython cimport floating
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.random cimport mix, next_below, next_fraction
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.simd.vectors cimport SCREEN_ORDERINGS, Extent, Queued, Screen

cdef enum:
    COMPARED_ROWS = 32  # up to here, looking at each row's value is quicker than bisecting the codes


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


cdef inline int32_t find_code_above(const floating* values, int32_t low, int32_t high, double threshold) noexcept nogil:
    """The first code after `low` whose value exceeds the threshold, or the one after `high`."""
    cdef int32_t half, size = high - low + 1
    while size > 1:
        half = size // 2
        low += half & -<int32_t>(values[low + half] <= threshold)
        size -= half
    return low + 1


cdef inline void draw_queued_cuts(
    Screen* screen, Py_ssize_t first, Py_ssize_t n, floating** values_of, uint64_t node_seed
) noexcept nogil:
    """Narrow the spans from `first` on to one cut each. They are bisected in step, so cache misses overlap."""
    cdef const floating* values[SCREEN_ORDERINGS]
    cdef int32_t sizes[SCREEN_ORDERINGS]
    cdef Queued* queue = screen.queue
    cdef Py_ssize_t k, i, count = screen.count
    cdef int32_t half, low, high, largest = 1
    cdef uint64_t random
    for k in range(first, count):
        values[k], low, high = values_of[queue[k].draw.feature], queue[k].span.low, queue[k].span.high
        random, sizes[k], largest = mix(node_seed - queue[k].draw.number), high - low, max(largest, high - low)
        queue[k].threshold = threshold_between(values[k][low], values[k][high], next_fraction(&random)) + 0.0
    if n <= COMPARED_ROWS:
        for k in range(first, count):
            low = 0
            for i in range(n):
                low = max(low, screen.codes[k][i] & -<int32_t>(values[k][screen.codes[k][i]] <= queue[k].threshold))
            queue[k].span.low = low
    while n > COMPARED_ROWS and largest > 1:
        largest -= largest >> 1
        for k in range(first, count):
            half = sizes[k] >> 1
            queue[k].span.low += half & -<int32_t>(values[k][queue[k].span.low + half] <= queue[k].threshold)
            sizes[k] -= half
    for k in range(first, count):
        queue[k].span.high = queue[k].span.low + 1
