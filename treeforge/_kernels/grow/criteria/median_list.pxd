"""The absolute error of every prefix and suffix of a sequence, in linear time and without a branch to mispredict.

The values stand in a list that is linked in sorted order. Taking one out moves the median by at most one link, and
lowers the error by the value's distance from the median: that before or that after, whichever is of an odd count.
"""

from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.common.interrupt cimport count_work

cdef enum:
    STEPS_AT_ONCE = 1 << 16  # between two counts of the work


cdef struct Link:  # the values ascend from link 1; the links before and after them only end the list
    int32_t previous, next


cdef struct MedianList:
    Link* links
    int64_t* savings  # how far the error has fallen after each value taken out


cdef inline int64_t take_out(Link* links, const int64_t* values, Py_ssize_t link, Py_ssize_t median) noexcept nogil:
    cdef Py_ssize_t previous = links[link].previous, next = links[link].next
    cdef int64_t distance = values[link] - values[median]
    links[previous].next, links[next].previous = next, previous
    return max(distance, -distance)


cdef inline Py_ssize_t choose(bint is_first, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    return second ^ ((first ^ second) & -<Py_ssize_t>is_first)


cdef inline Py_ssize_t start_list(MedianList list, const int64_t* values, int n, Py_ssize_t first) noexcept nogil:
    """Link the values, and take out the first if that leaves an odd count. Return the median."""
    cdef Py_ssize_t median = n // 2 + 1
    cdef int32_t i
    for i in range(n + 1):
        list.links[i].previous, list.links[i].next = i - 1, i + 1
    if n % 2 == 0:
        median -= first >= median
        list.savings[0] = take_out(list.links, values, first, median)
    return median


cdef inline Py_ssize_t take_two(
    MedianList list, const int64_t* values, Py_ssize_t i, Py_ssize_t first, Py_ssize_t second, Py_ssize_t median
) noexcept nogil:
    """From an odd count. Return the new median."""
    cdef Py_ssize_t low = choose(first < median, median, list.links[median].previous)
    cdef Py_ssize_t high = choose(first > median, median, list.links[median].next)
    cdef int64_t saved = list.savings[i - 1] + take_out(list.links, values, first, median)
    median = choose(second <= low, high, low)
    list.savings[i], list.savings[i + 1] = saved, saved + take_out(list.links, values, second, median)
    return median


cdef inline int empty_lists(
    MedianList front, MedianList back, const int64_t* values, int n, const int32_t* order, int64_t* work
) except -1 nogil:
    """Take the `n` values out of one list in `order`, and out of the other in reverse. `savings[-1]` must be zero.

    Each step of a median waits for the last, so the two lists take turns.
    """
    cdef Py_ssize_t i, last = n - 1
    cdef Py_ssize_t front_median = start_list(front, values, n, order[0])
    cdef Py_ssize_t back_median = start_list(back, values, n, order[last])
    for i in range(1 - n % 2, last, 2):
        front_median = take_two(front, values, i, order[i], order[i + 1], front_median)
        back_median = take_two(back, values, i, order[last - i], order[last - i - 1], back_median)
        if not i & (STEPS_AT_ONCE - 2):
            count_work(work, 8 * min(n, <int>STEPS_AT_ONCE))
    front.savings[last], back.savings[last] = front.savings[last - 1], back.savings[last - 1]
    return 0
