"""From values to dense rank codes: equal values share a code, and a greater value has a greater one."""

from libc.math cimport fabs, isnan
from libc.stdint cimport UINT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport DoubleBits
from treeforge._kernels.common.sorting cimport code_of, make_key, position_of
from treeforge._kernels.simd.vectors cimport Extent, simd

cdef enum:
    KEYS_AT_ONCE = 1 << 16  # between two looks for Ctrl-C


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil:
    cdef Extent extent = simd.extent(values, n)
    cdef int n_codes
    cdef bint is_narrow = extent.low <= extent.high and extent.high - extent.low < n and fabs(extent.low) < 1e15
    is_narrow = is_narrow and extent.low == <int64_t>extent.low
    if is_narrow and simd.offset_integers(values, n, extent.low, extent.has_missing, codes):
        n_codes = <int>(extent.high - extent.low) + 1 + extent.has_missing
        ranking.highest = close_ranks(codes, n, n_codes, <int32_t*>sorter.keys) - 1
    else:
        ranking.highest = rank_by_sorting(values, n, extent.has_missing, codes, sorter)
    ranking.has_missing = extent.has_missing
    return 0


cdef int close_ranks(int32_t* codes, Py_ssize_t n, int n_codes, int32_t* table) noexcept nogil:
    """Renumber the codes so that none is unused, and return how many there are."""
    cdef Py_ssize_t i
    cdef int n_used = 0
    memset(table, 0, n_codes * sizeof(int32_t))
    for i in range(n):
        table[codes[i]] = 1
    for i in range(n_codes):
        table[i], n_used = n_used, n_used + table[i]
    for i in range(n if n_used < n_codes else 0):
        codes[i] = table[codes[i]]
    return n_used


cdef int rank_by_sorting(const double* values, int n, bint has_missing, int32_t* codes, Sorter sorter) except -1 nogil:
    """Return the highest code. Keys hold 32 bits, all of a float32; doubles that tie there are sorted by the rest."""
    cdef uint64_t* keys = sorter.keys
    cdef Py_ssize_t i, start = 0, stop, n_values = 0
    cdef bint is_single = True
    cdef int32_t code = has_missing - 1
    for i in range(n):
        if not (<float>values[i] == values[i] or isnan(values[i])):
            is_single = False
            break
        keys[n_values] = make_key(single_order(values[i]), i)
        n_values += not isnan(values[i])
    if not is_single:
        n_values = 0
        for i in range(n):
            keys[n_values] = make_key(double_order(values[i]) >> 32, i)
            n_values += not isnan(values[i])
    memset(codes, 0, n * sizeof(int32_t))  # for the missing values; it also brings the codes into the cache
    count_work(&sorter.work, n)
    sorter.sort(keys, n_values, 0, UINT32_MAX)

    while start < n_values:
        stop = n_values if is_single else start + 1
        while stop < n_values and code_of(keys[stop]) == code_of(keys[start]):
            stop += 1
        if not is_single and stop - start > 1:
            sort_by_low_bits(values, keys + start, stop - start, sorter)
        code = number_keys(keys + start, stop - start, code + 1, codes, &sorter.work)
        start = stop
    return code


cdef inline int32_t number_keys(
    const uint64_t* keys, Py_ssize_t n, int32_t code, int32_t* codes, int64_t* work
) except -1 nogil:
    """Give sorted keys the codes from `code` on, and return the last."""
    cdef uint32_t previous = code_of(keys[0])
    cdef Py_ssize_t i, start = 0, stop
    while start < n:
        stop = min(start + KEYS_AT_ONCE, n)
        for i in range(start, stop):
            code += code_of(keys[i]) != previous
            codes[position_of(keys[i])], previous = code, code_of(keys[i])
        count_work(work, 4 * (stop - start))
        start = stop
    return code


cdef inline int sort_by_low_bits(const double* values, uint64_t* keys, int n, Sorter sorter) except -1 nogil:
    cdef uint32_t bits, low = UINT32_MAX, high = 0
    cdef int i
    for i in range(n):
        bits = <uint32_t>double_order(values[position_of(keys[i])])
        keys[i] = make_key(bits, position_of(keys[i]))
        low, high = min(low, bits), max(high, bits)
    return sorter.sort(keys, n, low, high)


cdef inline uint64_t double_order(double value) noexcept nogil:
    cdef DoubleBits x
    x.number = value + 0.0
    return <uint64_t>x.bits ^ (<uint64_t>(x.bits >> 63) | 0x8000000000000000ULL)
