from libc.string cimport memcpy, memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.simd.vectors cimport simd

cdef enum:
    PLACE_BITS = 7
    MAX_COUNTING_ROWS = 1 << PLACE_BITS
    MAX_DIGIT_BITS = 11
    INSERTION_ROWS = 16


cdef class Sorter(Workspace):
    """A stable sort of up to `capacity` keys by their codes, in whichever way is cheapest."""

    def __init__(self, Py_ssize_t capacity, int counting_rows=MAX_COUNTING_ROWS):
        self.keys = <uint64_t*>self.reserve(capacity, sizeof(uint64_t))
        self.spare = <uint64_t*>self.reserve(capacity, sizeof(uint64_t))
        self.counts = <uint32_t*>self.reserve(1 << MAX_DIGIT_BITS, sizeof(uint32_t))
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
    cdef uint32_t digit_mask = (1 << width) - 1, digit, total
    cdef uint64_t* source = keys
    cdef uint64_t* target = spare
    cdef int i, step, shift
    for step in range(n_passes):
        shift = step * width
        memset(counts, 0, sizeof(uint32_t) << width)
        for i in range(n):
            counts[(code_of(source[i]) - low) >> shift & digit_mask] += 1
        total = 0
        for digit in range(digit_mask + 1):
            counts[digit], total = total, total + counts[digit]
        for i in range(n):
            digit = (code_of(source[i]) - low) >> shift & digit_mask
            target[counts[digit]] = source[i]
            counts[digit] += 1
        source, target = target, source
        count_work(work, n)
    if source != keys:
        memcpy(keys, source, n * sizeof(uint64_t))
    return 0
