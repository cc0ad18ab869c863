from libc.string cimport memset

from treeforge._kernels.grow.constant_features cimport holds

cdef enum:
    ENTRIES_PER_DRAW = 250  # a survey passes over this many in the time it takes to look into one column


cdef class Survey(Workspace):
    """A pass over a small node's rows, which shows at once that most columns of a sparse table have nothing there."""

    def __init__(self, index, Py_ssize_t n_features, int max_features):
        self.row_features, self.row_starts, self.n_features = index.row_features, index.row_starts, n_features
        self.stamps = <uint8_t*>self.reserve(n_features, sizeof(uint8_t))
        n_rows, n_entries = len(self.row_starts) - 1, len(self.row_features)
        worthwhile_entries = min(2 * n_features, <int64_t>max_features * ENTRIES_PER_DRAW)
        self.most_rows = min(n_rows, n_rows * worthwhile_entries // max(n_entries, 1))

    cdef void start_tree(self) noexcept nogil:
        self.surveyed = Stretch(0, 0)

    cdef void visit(self, const int32_t* rows, Stretch node) noexcept nogil:
        """An ancestor's survey serves until the node has shrunk by half."""
        cdef int n = node.stop - node.start
        self.lowest_stamp = self.stamp if holds(self.surveyed, node) else 0
        if n > self.most_rows or (self.lowest_stamp and n > (self.surveyed.stop - self.surveyed.start) // 2):
            return
        if self.stamp == 255:
            memset(self.stamps, 0, self.n_features)
        self.surveyed = node
        self.lowest_stamp = self.stamp = self.stamp % 255 + 1

        cdef const int32_t* features = &self.row_features[0] if self.row_features.shape[0] else NULL
        cdef uint8_t* stamps = self.stamps
        cdef uint8_t stamp = self.stamp
        cdef int64_t i, entry
        for i in range(n):
            for entry in range(self.row_starts[rows[i]], self.row_starts[rows[i] + 1]):
                stamps[features[entry]] = stamp
