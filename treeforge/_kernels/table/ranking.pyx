"""From values to dense rank codes: equal values share a code, and a greater value has a greater one."""

from libc.math cimport fabs, isnan
from libc.stdint cimport INT32_MAX, UINT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport DoubleBits
from treeforge._kernels.common.sorting cimport code_of, make_key, position_of
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.simd.vectors cimport Extent, simd
from treeforge._kernels.table.one_pass_ranking cimport rank_in_one_pass

cdef enum:
    KEYS_AT_ONCE = 1 << 16  # between two looks for Ctrl-C
    VALUES_AT_ONCE = 1 << 10  # between two looks at whether a pass can end early
    LOOKAHEAD = 16  # keys; no more than the padding of a buffer
    ROUNDER = 3 << 22  # a float32 near this has no bits for a fraction


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil:
    cdef Extent extent = simd.extent(values, n)
    cdef int n_codes
    cdef bint is_narrow = extent.low <= extent.high and extent.high - extent.low < n and fabs(extent.low) < 1e15
    is_narrow = is_narrow and extent.low == <int64_t>extent.low
    if is_narrow and simd.offset_integers(values, n, extent.low, extent.has_missing, codes):
        n_codes = <int>(extent.high - extent.low) + 1 + extent.has_missing
        ranking.highest = close_ranks(codes, n, n_codes, <int32_t*>sorter.keys) - 1
    elif order_as_singles(values, n, <uint32_t*>codes):
        ranking.highest = rank_orders(codes, n, sorter)
    else:
        ranking.highest = rank_doubles(values, n, codes, sorter)
    ranking.has_missing = extent.has_missing
    return 0


cdef int rank_singles(const float* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil:
    """The same for float32, of which a vector and the cache hold twice as many."""
    cdef Py_ssize_t i
    if offset_singles(values, n, codes, ranking):
        ranking.highest = close_ranks(codes, n, ranking.highest + 1, <int32_t*>sorter.keys) - 1
        return 0
    cdef int32_t missing = 0
    for i in range(n):
        codes[i], missing = single_order(values[i]), missing | (values[i] != values[i])
    ranking.highest, ranking.has_missing = rank_orders(codes, n, sorter), missing
    return 0


cdef bint offset_singles(const float* values, Py_ssize_t n, int32_t* codes, Ranking* ranking) noexcept nogil:
    """Code whole numbers by their distance from the lowest, and NaN by zero. Tell whether all are whole and near.

    If adding `ROUNDER` loses nothing and gives a positive sum, the bits of that sum order as the number does.
    """
    cdef int32_t low = INT32_MAX, high = 0, missing = 0, inexact = 0, present, origin
    cdef FloatBits moved
    cdef Py_ssize_t i, block
    for block in range(n // VALUES_AT_ONCE + 1):
        for i in range(block * VALUES_AT_ONCE, min((block + 1) * VALUES_AT_ONCE, n)):
            moved.number, present = values[i] + <float>ROUNDER, -<int32_t>(values[i] == values[i])
            inexact |= present & -<int32_t>(moved.number - <float>ROUNDER != values[i])
            missing |= ~present
            codes[i] = moved.bits & present
            low, high = min(low, codes[i] | ~present & INT32_MAX), max(high, codes[i])
        if inexact or low <= 0 or high - low >= n:
            return False
    ranking.has_missing = missing != 0
    origin = min(low - ranking.has_missing, high)
    for i in range(n):
        codes[i] = max(codes[i] - origin, 0)
    ranking.highest = high - origin
    return True


cdef int close_ranks(int32_t* codes, Py_ssize_t n, int n_codes, int32_t* table) noexcept nogil:
    """Renumber the codes so that none is unused, and return how many there are."""
    cdef Py_ssize_t i, block, first_unused = 0
    cdef int n_used = 0
    memset(table, 0, n_codes * sizeof(int32_t))
    for block in range(n // VALUES_AT_ONCE + 1):
        for i in range(block * VALUES_AT_ONCE, min((block + 1) * VALUES_AT_ONCE, n)):
            table[codes[i]] = 1
        while table[first_unused]:
            first_unused += 1
            if first_unused == n_codes:  # in a column of few values, the first rows have them all
                return n_codes
    for i in range(n_codes):
        table[i], n_used = n_used, n_used + table[i]
    for i in range(n):
        codes[i] = table[codes[i]]
    return n_used


cdef inline bint order_as_singles(const double* values, Py_ssize_t n, uint32_t* orders) noexcept nogil:
    """Tell whether float32 holds all the values."""
    cdef Py_ssize_t i
    for i in range(n):
        if not (<float>values[i] == values[i] or isnan(values[i])):
            return False
        orders[i] = single_order(values[i])
    return True


cdef int rank_doubles(const double* values, int n, int32_t* codes, Sorter sorter) except -1 nogil:
    """Return the highest code. Keys hold 32 bits, and a run that ties there is sorted by the rest if it has to be."""
    cdef uint64_t* keys = sorter.keys
    cdef uint64_t order, previous
    cdef Py_ssize_t i
    cdef int32_t code = 0
    for i in range(n):
        codes[i] = double_order(values[i]) >> 32
    sorter.sort_codes(<uint32_t*>codes, n)
    i, previous = 0, double_order(values[position_of(keys[0])])
    while i < n:
        prefetch(values + position_of(keys[i + LOOKAHEAD]))
        prefetch(codes + position_of(keys[i + LOOKAHEAD]))
        order = double_order(values[position_of(keys[i])])
        if order < previous:
            while i and code_of(keys[i - 1]) == order >> 32:
                i -= 1
            code = codes[position_of(keys[i])]
            sort_ties(values, keys + i, n - i, sorter)
            order = previous = double_order(values[position_of(keys[i])])
        code += order != previous
        codes[position_of(keys[i])], previous = code, order
        i += 1
        if i % KEYS_AT_ONCE == 0:
            count_work(&sorter.work, 8 * KEYS_AT_ONCE)
    return code


cdef int sort_ties(const double* values, uint64_t* keys, Py_ssize_t n_keys, Sorter sorter) except -1 nogil:
    """Sort the keys that have the first one's code by the low bits of their values."""
    cdef uint32_t tied = code_of(keys[0]), bits, low = UINT32_MAX, high = 0
    cdef Py_ssize_t i, n = 0
    while n < n_keys and code_of(keys[n]) == tied:
        bits = <uint32_t>double_order(values[position_of(keys[n])])
        keys[n] = make_key(bits, position_of(keys[n]))
        low, high, n = min(low, bits), max(high, bits), n + 1
    sorter.sort(keys, n, low, high)
    for i in range(n):
        keys[i] = make_key(tied, position_of(keys[i]))
    return 0


cdef int rank_orders(int32_t* codes, int n, Sorter sorter) except -1 nogil:
    """Replace the orders of float32 values by their ranks, and return the highest."""
    cdef const uint64_t* keys = sorter.keys
    cdef int n_codes = rank_in_one_pass(<uint32_t*>codes, n, sorter)
    if n_codes:
        return n_codes - 1
    sorter.sort_codes(<uint32_t*>codes, n)
    cdef uint32_t previous = code_of(keys[0])
    cdef Py_ssize_t i, block
    cdef int32_t code = 0
    cdef uint64_t key
    for block in range(n // KEYS_AT_ONCE + 1):
        for i in range(block * KEYS_AT_ONCE, min((block + 1) * KEYS_AT_ONCE, n)):
            prefetch(codes + position_of(keys[i + LOOKAHEAD]))
            key = keys[i]
            code += code_of(key) != previous
            codes[position_of(key)], previous = code, code_of(key)
        count_work(&sorter.work, 4 * min(n, <int>KEYS_AT_ONCE))
    return code


cdef inline uint64_t double_order(double value) noexcept nogil:
    cdef DoubleBits x
    x.number = value + 0.0
    return (<uint64_t>x.bits ^ (<uint64_t>(x.bits >> 63) | 0x8000000000000000ULL)) & -<uint64_t>(value == value)
