"""The absolute error of every prefix and suffix of a sequence, in linear time and without a branch to mispredict.

The values stand in a list that is linked in sorted order. Taking one out moves the median by at most one link, and
lowers the error by the value's distance from the median: that before or that after, whichever is of an odd count.
"""

from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.common.interrupt cimport count_work

cdef enum:
    STEPS_AT_ONCE = 1 << 16  # between two counts of the work


cdef struct Link:  # the values ascend from link 1; the links before and after them only end the list
    int64_t value
    int32_t previous, next


cdef inline int64_t take_out(Link* links, Py_ssize_t link, Py_ssize_t median) noexcept nogil:
    cdef Link taken = links[link]
    cdef int64_t distance = taken.value - links[median].value
    links[taken.previous].next, links[taken.next].previous = taken.next, taken.previous
    return max(distance, -distance)


cdef inline Py_ssize_t choose(bint is_first, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    return second ^ ((first ^ second) & -<Py_ssize_t>is_first)


cdef inline int empty_list(
    Link* links, int n, const int32_t* order, int step, int64_t* savings, int64_t* work
) except -1 nogil:
    """Take out the `n` values, reading `order` in steps of 1 or -1. Write how far the error has fallen after each."""
    cdef Py_ssize_t i, link, low, high, median = n // 2 + 1
    cdef int64_t saved = 0
    for i in range(1, n + 1):
        links[i].previous, links[i].next = i - 1, i + 1
    if n % 2 == 0:
        median -= order[0] >= median
        savings[0] = saved = take_out(links, order[0], median)
    for i in range(1 - n % 2, n - 1, 2):
        link = order[step * i]
        low = choose(link < median, median, links[median].previous)
        high = choose(link > median, median, links[median].next)
        saved += take_out(links, link, median)
        savings[i] = saved
        link = order[step * (i + 1)]
        median = choose(link <= low, high, low)
        saved += take_out(links, link, median)
        savings[i + 1] = saved
        if not i & (STEPS_AT_ONCE - 2):
            count_work(work, 4 * min(n, <int>STEPS_AT_ONCE))
    savings[n - 1] = saved
    return 0
