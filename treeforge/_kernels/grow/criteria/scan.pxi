# The one scan. Each criterion includes it as `Scanned`, so that its `move_left` and `gain` compile into the loop.

from libc.math cimport fabs

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.grow.limits cimport allows_sizes, allows_values


cdef inline int scan_rows(
    Scanned self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best
) except -1 nogil:
    cdef int32_t code, previous = -1
    cdef double gain
    cdef int i
    self.start_scan()
    self.effort.scanned_rows += n
    for i in range(n + 1):
        code = code_of(keys[i]) if i < n else last_cut
        if code != previous:
            gain = self.gain(best.gain)
            if best.gain < gain <= self.negligible_gain:
                gain = -fabs(<double>(self.weight - 2 * self.left_weight))  # so that the cut nearest the middle wins
            if gain > best.gain and is_allowed(self, code, limits):
                best[0] = Cut(gain, code, self.left_weight)
            previous = code
        if i < n:
            self.left_rows += 1
            self.left_weight += fixed_weight(self, position_of(keys[i]))
            self.move_left(position_of(keys[i]))
            count_work(&self.work, self.row_cost)
    return 0


cdef inline bint is_allowed(Scanned self, int32_t cut, Limits* limits) noexcept nogil:
    cdef double lesser_weight = min(self.left_weight, self.weight - self.left_weight) * self.weight_unit
    if not allows_sizes(limits, cut, min(self.left_rows, self.n - self.left_rows), lesser_weight):
        return False
    return not limits.direction or allows_values(limits, self.side_value(True), self.side_value(False))
