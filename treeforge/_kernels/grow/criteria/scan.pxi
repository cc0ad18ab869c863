# The one scan. Each criterion includes it as `Scanned`, so that its `move_left` and `gain` compile into the loop.

cdef inline void scan_rows(Scanned self, const uint64_t* keys, int n, int32_t last_cut, Cut* best) noexcept nogil:
    cdef int32_t code, previous = -1
    cdef double gain
    cdef int i
    self.start_scan()
    for i in range(n + 1):
        code = code_of(keys[i]) if i < n else last_cut
        if code != previous:
            gain = self.gain(best.gain)
            if gain > best.gain and self.allows(code):
                best[0] = Cut(gain, code, self.left_weight)
            previous = code
        if i < n:
            self.left_rows += 1
            self.left_weight += fixed_weight(self, position_of(keys[i]))
            self.move_left(position_of(keys[i]))
