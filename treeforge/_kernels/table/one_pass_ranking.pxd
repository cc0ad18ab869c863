"""Ranking a long column of float32 with one pass of a radix sort, where a whole sort takes three.

An order is a head of 18 bits above a tail of 14. Once the rows are sorted by their tails, those of each head come in
ascending order, so counting its new tails ranks them among themselves. Adding the counts of all lower heads gives the
codes. A column has few signs and exponents, and only their heads get counts.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.simd.compiler cimport prefetch

cdef enum:
    FRACTION_BITS = 23
    N_EXPONENTS = 1 << 32 - FRACTION_BITS  # with their signs
    TAIL_BITS = 14
    N_TAILS = 1 << TAIL_BITS
    HEADS_PER_EXPONENT = 1 << FRACTION_BITS - TAIL_BITS
    ROWS_AHEAD = 16  # no more than the padding of a buffer


cdef inline int rank_in_one_pass(uint32_t* orders, Py_ssize_t n, Sorter sorter) except -1 nogil:
    """Replace the orders by their ranks, and return how many differ; or zero, if the counts outweigh the rows."""
    cdef uint32_t gaps[N_EXPONENTS]
    cdef uint32_t* by_tail = <uint32_t*>sorter.keys
    cdef uint32_t* places = <uint32_t*>sorter.spare  # which has room for two counts a row
    cdef uint32_t* heads = places + N_TAILS
    if 2 * n <= N_TAILS:
        return 0
    cdef Py_ssize_t i, n_heads = count_tails(orders, n, places, gaps) * HEADS_PER_EXPONENT
    if 2 * n < N_TAILS + n_heads:
        return 0
    count_work(&sorter.work, n)
    sort_by_tails(orders, n, places, gaps, by_tail)
    count_work(&sorter.work, 2 * n)
    memset(heads, 0, n_heads * sizeof(uint32_t))
    rank_within_heads(by_tail, n, heads)
    count_work(&sorter.work, 2 * n)
    cdef uint32_t ranked, n_codes = 0
    for i in range(n_heads):
        heads[i], n_codes = n_codes, n_codes + (heads[i] & 0xFFFF)
    for i in range(n):
        ranked = by_tail[orders[i]]
        orders[i] = heads[ranked >> TAIL_BITS] + (ranked & N_TAILS - 1)
    return n_codes


cdef inline int count_tails(const uint32_t* orders, Py_ssize_t n, uint32_t* places, uint32_t* gaps) noexcept nogil:
    """Find each tail's first place, and the gap that the unused exponents leave below each. Count the used ones."""
    cdef uint32_t total = 0, n_used = 0
    cdef Py_ssize_t i
    memset(places, 0, N_TAILS * sizeof(uint32_t))
    memset(gaps, 0, N_EXPONENTS * sizeof(uint32_t))
    for i in range(n):
        gaps[orders[i] >> FRACTION_BITS] = 1
        places[orders[i] & N_TAILS - 1] += 1
    for i in range(N_TAILS):
        places[i], total = total, total + places[i]
    for i in range(N_EXPONENTS):
        gaps[i], n_used = <uint32_t>(i - n_used) << FRACTION_BITS, n_used + gaps[i]
    return n_used


cdef inline void sort_by_tails(
    uint32_t* orders, Py_ssize_t n, uint32_t* places, const uint32_t* gaps, uint32_t* by_tail
) noexcept nogil:
    """Each row is left with its place, to fetch its rank from. That is quicker than to send its number along."""
    cdef uint32_t order, place
    cdef Py_ssize_t i
    for i in range(n):
        prefetch(by_tail + places[orders[i + ROWS_AHEAD] & N_TAILS - 1])
        order = orders[i]
        place = places[order & N_TAILS - 1]
        by_tail[place], orders[i] = order - gaps[order >> FRACTION_BITS], place
        places[order & N_TAILS - 1] = place + 1


cdef inline void rank_within_heads(uint32_t* by_tail, Py_ssize_t n, uint32_t* heads) noexcept nogil:
    """Replace each tail by its rank among its head's. A head keeps one more than its last tail, above its count."""
    cdef uint32_t head, tail, count
    cdef Py_ssize_t i
    for i in range(n):
        head, tail = by_tail[i] >> TAIL_BITS, (by_tail[i] & N_TAILS - 1) + 1
        count = (heads[head] & 0xFFFF) + (heads[head] >> 16 != tail)
        heads[head], by_tail[i] = tail << 16 | count, (head << TAIL_BITS) + count - 1
