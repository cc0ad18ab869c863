"""Which cuts the estimator's arguments allow."""

from libc.stdint cimport int32_t


cdef struct Limits:
    int32_t first_cut  # lower ones are not tried
    int min_rows  # on each side
    double min_weight
    int direction  # of a monotonic constraint, which also keeps both sides' values from `lowest` to `highest`
    double lowest, highest
    double middle  # between the two values of the last monotonic cut that was allowed


cdef inline bint allows_sizes(const Limits* limits, int32_t cut, int fewer_rows, double lesser_weight) noexcept nogil:
    return cut >= limits.first_cut and fewer_rows >= limits.min_rows and lesser_weight >= limits.min_weight


cdef inline bint allows_values(Limits* limits, double left, double right) noexcept nogil:
    """For a feature with a monotonic constraint."""
    cdef double low = left if limits.direction > 0 else right, high = right if limits.direction > 0 else left
    if not limits.lowest <= low <= high <= limits.highest:
        return False
    limits.middle = min(max(low / 2 + high / 2, low), high)
    return True
