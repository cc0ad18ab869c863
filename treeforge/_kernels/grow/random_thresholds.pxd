"""How extra trees draw a feature's one cut."""

from cython cimport floating
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.random cimport mix, next_below, next_fraction, threshold_at
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.simd.compiler cimport CACHE_LINE, prefetch
from treeforge._kernels.simd.vectors cimport Extent, Queued, Screen, Span

cdef enum:
    LAST_LINES = 8
    COMPARED_ROWS = 32  # up to here, looking at each row's value is quicker than bisecting the codes


cdef inline bint draw_threshold(Ordering* ordering, Extent extent, uint64_t random) noexcept nogil:
    """Tell whether the feature varies. If so, set the threshold and the side of the missing values."""
    if not (extent.low < extent.high or (extent.low == extent.high and extent.has_missing)):
        return False
    ordering.threshold = threshold_at(next_fraction(&random), extent.low, extent.high)
    cdef bint missing_left = extent.has_missing and extent.low < extent.high and next_below(&random, 2)
    ordering.missing = NO_MISSING if not extent.has_missing else MISSING_LEFT if missing_left else MISSING_RIGHT
    return True


cdef inline void find_cuts(Queued* queue, Py_ssize_t count, floating** values_of) noexcept nogil:
    """Narrow each span to the one cut at its threshold.

    Cache misses are the cost. So the spans are bisected in step; at round numbers, which other nodes have read too;
    and the last few lines of each are fetched together.
    """
    cdef const floating* values
    cdef Span* span
    cdef Py_ssize_t k, line
    cdef int32_t step = 0
    for k in range(count):
        step = max(step, <int32_t>(1u << bit_length(queue[k].span.low ^ queue[k].span.high) >> 1))
    for k in range(count if step else 0):
        queue[k].span.low &= -2 * step
    while step:
        for k in range(count):
            values, span = values_of[queue[k].draw.feature], &queue[k].span
            for line in range(LAST_LINES if 2 * step * sizeof(floating) == LAST_LINES * CACHE_LINE else 0):
                prefetch(<char*>(values + span.low) + line * CACHE_LINE)
            span.low += step & -<int32_t>(values[min(span.low + step, span.high)] <= queue[k].threshold)
        step >>= 1
    for k in range(count):
        queue[k].span.high = queue[k].span.low + 1


cdef inline void draw_queued_cuts(
    Screen* screen, Py_ssize_t first, Py_ssize_t n, floating** values_of, uint64_t node_seed
) noexcept nogil:
    """Narrow the spans from `first` on to one random cut each."""
    cdef const floating* values
    cdef Queued* queue = screen.queue
    cdef Py_ssize_t k, i
    cdef int32_t low
    cdef uint64_t random
    for k in range(first, screen.count):
        values, random = values_of[queue[k].draw.feature], mix(node_seed - queue[k].draw.number)
        queue[k].threshold = threshold_at(next_fraction(&random), values[queue[k].span.low], values[queue[k].span.high])
    if n > COMPARED_ROWS:
        find_cuts(queue + first, screen.count - first, values_of)
        return
    for k in range(first, screen.count):
        values, low = values_of[queue[k].draw.feature], 0
        for i in range(n):
            low = max(low, screen.codes[k][i] & -<int32_t>(values[screen.codes[k][i]] <= queue[k].threshold))
        queue[k].span = Span(low, low + 1)
