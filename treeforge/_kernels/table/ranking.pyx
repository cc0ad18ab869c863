"""From values to dense rank codes: equal values share a code, and a greater value has a greater one."""

from libc.math cimport fabs, isnan
from libc.stdint cimport UINT32_MAX, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport DoubleBits
from treeforge._kernels.common.sorting cimport code_of, make_key, position_of
from treeforge._kernels.simd.vectors cimport Extent, simd


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil:
    cdef Extent extent = simd.extent(values, n)
    cdef bint is_narrow = extent.low <= extent.high and extent.high - extent.low < n and fabs(extent.low) < 1e15
    if is_narrow and offset_integers(values, n, extent.low, codes):
        ranking.highest = close_ranks(codes, n, <int>(extent.high - extent.low) + 2, <int32_t*>sorter.keys) - 1
    else:
        ranking.highest = rank_by_sorting(values, n, extent.has_missing, codes, sorter)
    ranking.has_missing = extent.has_missing
    return 0


cdef bint offset_integers(const double* values, int n, double low, int32_t* codes) noexcept nogil:
    """Code each value by its distance from `low` plus one, and NaN by zero, provided that all are whole numbers."""
    cdef int i
    if low != <int64_t>low:
        return False
    for i in range(n):
        if isnan(values[i]):
            codes[i] = 0
        else:
            codes[i] = <int32_t>(values[i] - low) + 1
            if low + (codes[i] - 1) != values[i]:
                return False
    return True


cdef int close_ranks(int32_t* codes, int n, int n_codes, int32_t* table) noexcept nogil:
    """Renumber the codes so that none is unused, and return how many there are."""
    cdef int i, n_used = 0
    memset(table, 0, n_codes * sizeof(int32_t))
    for i in range(n):
        table[codes[i]] = 1
    for i in range(n_codes):
        table[i], n_used = n_used, n_used + table[i]
    for i in range(n):
        codes[i] = table[codes[i]]
    return n_used


cdef int rank_by_sorting(const double* values, int n, bint has_missing, int32_t* codes, Sorter sorter) except -1 nogil:
    """Return the highest code. Keys hold 32 bits, all of a float32; doubles that tie there are sorted by the rest."""
    cdef uint64_t* keys = sorter.keys
    cdef bint is_single = True
    cdef int i, start = 0, stop, n_values = 0
    cdef int64_t work = 0
    cdef int32_t code = has_missing - 1
    for i in range(n):
        is_single &= (<float>values[i] == values[i]) | isnan(values[i])
    for i in range(n):
        codes[i] = 0
        keys[n_values] = make_key(single_order(values[i]) if is_single else double_order(values[i]) >> 32, i)
        n_values += not isnan(values[i])
    count_work(&sorter.work, n)
    sorter.sort(keys, n_values, 0, UINT32_MAX)

    while start < n_values:
        stop = n_values if is_single else start + 1
        while stop < n_values and code_of(keys[stop]) == code_of(keys[start]):
            stop += 1
        if not is_single and stop - start > 1:
            sort_by_low_bits(values, keys + start, stop - start, sorter)
        for i in range(start, stop):
            code += i == start or code_of(keys[i]) != code_of(keys[i - 1])
            codes[position_of(keys[i])] = code
            count_work(&work, 4)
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
