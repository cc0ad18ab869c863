from libc.string cimport memset

cdef enum:
    ENTRIES_PER_DRAW = 100  # a survey passes over this many in the time it takes to look into one column


cdef class ConstantFeatures(Workspace):
    """Which features are known to be constant in a node, without a look at their columns.

    What is constant in a node is so in its whole subtree. And in a sparse table, a survey of a small node's rows
    shows at once that most columns have nothing there.
    """

    def __init__(self, Py_ssize_t n_features, int max_features, by_row):
        self.n_features = n_features
        self.constant_in = <Stretch*>self.reserve(n_features + 1, sizeof(Stretch))  # the last is never read
        if by_row is not None:
            self.row_features, self.row_starts = by_row
            self.stamps = <uint8_t*>self.reserve(n_features, sizeof(uint8_t))
            n_rows, n_entries = len(self.row_starts) - 1, len(self.row_features)
            worthwhile_entries = min(n_features, <int64_t>max_features * ENTRIES_PER_DRAW)
            self.survey_rows = min(n_rows, n_rows * worthwhile_entries // max(n_entries, 1))

    cdef void start_tree(self) noexcept nogil:
        memset(self.constant_in, 0, self.n_features * sizeof(Stretch))
        self.surveyed = Stretch(0, 0)

    cdef void visit(self, const int32_t* rows, int start, int n) noexcept nogil:
        """An ancestor's survey serves until the node has shrunk by half."""
        self.node = Stretch(start, start + n)
        self.is_surveyed = holds(self.surveyed, self.node)
        if n > self.survey_rows or (self.is_surveyed and n > (self.surveyed.stop - self.surveyed.start) // 2):
            return
        if self.stamp == 255:
            memset(self.stamps, 0, self.n_features)
        self.surveyed, self.is_surveyed, self.stamp = self.node, True, self.stamp % 255 + 1

        cdef const int32_t* features = &self.row_features[0] if self.row_features.shape[0] else NULL
        cdef uint8_t* stamps = self.stamps
        cdef uint8_t stamp = self.stamp
        cdef int64_t i, entry
        for i in range(n):
            for entry in range(self.row_starts[rows[i]], self.row_starts[rows[i] + 1]):
                stamps[features[entry]] = stamp
