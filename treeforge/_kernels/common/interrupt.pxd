from libc.stdint cimport int64_t

cdef enum:
    WORK_BETWEEN_CHECKS = 1 << 22  # some milliseconds, at a few nanoseconds for each unit


cpdef int check_interrupt() except -1


cdef inline int count_work(int64_t* unchecked, int64_t work) except -1 nogil:
    """Add to the work done since the last check, in units of about one cell read, and check when it is enough."""
    unchecked[0] += work
    if unchecked[0] > WORK_BETWEEN_CHECKS:
        unchecked[0] = 0
        with gil:
            check_interrupt()
    return 0
