from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy, memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.simd.vectors cimport simd

cdef enum:
    PLACE_BITS = 7
    MAX_COUNTING_ROWS = 1 << PLACE_BITS
    MAX_DIGIT_BITS = 11
    N_DIGITS = 1 << MAX_DIGIT_BITS
    INSERTION_ROWS = 16
    LONG_ROWS = 1024  # from here on, the widest digits repay their counts
    LOOKAHEAD = 12  # keys; no more than the padding of a buffer


cdef class Sorter(Workspace):
    """A stable sort of up to `capacity` keys by their codes, in whichever way is cheapest."""

    def __init__(self, Py_ssize_t capacity, int counting_rows=MAX_COUNTING_ROWS):
        self.keys = <uint64_t*>self.reserve(capacity, sizeof(uint64_t))
        self.spare = <uint64_t*>self.reserve(capacity, sizeof(uint64_t))
        self.counts = <uint32_t*>self.reserve(3 * N_DIGITS, sizeof(uint32_t))
        self.counting_rows = min(counting_rows, MAX_COUNTING_ROWS, 6 * simd.lanes)

    cdef int sort(self, uint64_t* keys, int n, uint32_t low, uint32_t high) except -1 nogil:
        """Sort in place; all codes lie from `low` to `high`."""
        cdef int bits = bit_length(high - low)
        if n < 2 or bits == 0:
            return 0
        if n <= self.counting_rows and bits + PLACE_BITS < 32:
            counting_sort(keys, n, low, self.spare)
            self.n_counting_sorts += 1
        elif n <= min(self.counting_rows, INSERTION_ROWS):
            insertion_sort(keys, n)
        else:
            radix_sort(keys, n, low, bits, self.spare, self.counts, &self.work)
        return 0

    cdef int sort_codes(self, const uint32_t* codes, int n) except -1 nogil:
        """Fill `keys` with these codes, which may use all their bits, and their positions, in order."""
        cdef Py_ssize_t i
        if n >= LONG_ROWS:
            return sort_three_digits(codes, n, self.keys, self.spare, self.counts, &self.work)
        for i in range(n):
            self.keys[i] = make_key(codes[i], i)
        return self.sort(self.keys, n, 0, UINT32_MAX)


cdef inline void insertion_sort(uint64_t* keys, int n) noexcept nogil:
    cdef int i, j
    cdef uint64_t key
    for i in range(1, n):
        key, j = keys[i], i
        while j and code_of(keys[j - 1]) > code_of(key):
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key


cdef inline void counting_sort(uint64_t* keys, int n, uint32_t low, uint64_t* spare) noexcept nogil:
    """Quadratic, but in vectors and without a branch to mispredict."""
    cdef int32_t distinct[MAX_COUNTING_ROWS]
    cdef int32_t place[MAX_COUNTING_ROWS]
    cdef int i
    distinct[0] = 0  # GCC cannot tell that n is positive, and would warn
    for i in range(n):
        distinct[i] = (code_of(keys[i]) - low) << PLACE_BITS | i
        spare[i] = keys[i]
    simd.count_smaller(distinct, n, place)
    for i in range(n):
        keys[place[i]] = spare[i]


cdef inline int radix_sort(
    uint64_t* keys, int n, uint32_t low, int bits, uint64_t* spare, uint32_t* counts, int64_t* work
) except -1 nogil:
    """Least significant digit first. Digits are narrower for fewer rows, or clearing the counts would dominate."""
    cdef int widest = min(bit_length(n) + 1, <int>MAX_DIGIT_BITS)
    cdef int n_passes = (bits + widest - 1) // widest, width = (bits + n_passes - 1) // n_passes
    cdef uint32_t digit_mask = (1 << width) - 1, digit
    cdef uint64_t* source = keys
    cdef uint64_t* target = spare
    cdef int i, step, shift
    for step in range(n_passes):
        shift = step * width
        memset(counts, 0, sizeof(uint32_t) << width)
        for i in range(n):
            counts[(code_of(source[i]) - low) >> shift & digit_mask] += 1
        count_before(counts, digit_mask + 1)
        for i in range(n):
            digit = (code_of(source[i]) - low) >> shift & digit_mask
            target[counts[digit]] = source[i]
            counts[digit] += 1
        source, target = target, source
        count_work(work, n)
    if source != keys:
        memcpy(keys, source, n * sizeof(uint64_t))
    return 0


cdef inline int sort_three_digits(
    const uint32_t* codes, Py_ssize_t n, uint64_t* keys, uint64_t* spare, uint32_t* counts, int64_t* work
) except -1 nogil:
    """The radix sort of a whole column. One pass counts all the digits, and the next makes the keys as it moves them.

    The places that a pass writes to do not fit the first-level cache, and stores that miss it wait for each other.
    Fetching each place ahead more than halves the time of a pass.
    """
    cdef Py_ssize_t i, step
    memset(counts, 0, 3 * N_DIGITS * sizeof(uint32_t))
    for i in range(n):
        count_digits(codes[i], counts)
    for step in range(3):
        count_before(counts + step * N_DIGITS, N_DIGITS)
    count_work(work, n)
    for i in range(n - LOOKAHEAD):
        prefetch(keys + counts[digit_of(codes[i + LOOKAHEAD], 0)])
        place_key(make_key(codes[i], i), 0, keys, counts)
    for i in range(n - LOOKAHEAD, n):
        place_key(make_key(codes[i], i), 0, keys, counts)
    count_work(work, n)
    place_keys(keys, n, 1, spare, counts + N_DIGITS)
    count_work(work, n)
    place_keys(spare, n, 2, keys, counts + 2 * N_DIGITS)
    return count_work(work, n)


cdef inline Py_ssize_t digit_of(uint32_t code, int step) noexcept nogil:
    return code >> step * MAX_DIGIT_BITS & N_DIGITS - 1


cdef inline void count_digits(uint32_t code, uint32_t* counts) noexcept nogil:
    cdef int step
    for step in range(3):
        counts[step * N_DIGITS + digit_of(code, step)] += 1


cdef inline void count_before(uint32_t* counts, Py_ssize_t n_digits) noexcept nogil:
    """Turn each digit's count into the place of its first key."""
    cdef uint32_t total = 0
    cdef Py_ssize_t digit
    for digit in range(n_digits):
        counts[digit], total = total, total + counts[digit]


cdef inline void place_key(uint64_t key, int step, uint64_t* target, uint32_t* places) noexcept nogil:
    cdef uint32_t* place = places + digit_of(code_of(key), step)
    target[place[0]], place[0] = key, place[0] + 1


cdef inline void place_keys(
    const uint64_t* source, Py_ssize_t n, int step, uint64_t* target, uint32_t* places
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        prefetch(target + places[digit_of(code_of(source[i + LOOKAHEAD]), step)])
        place_key(source[i], step, target, places)
