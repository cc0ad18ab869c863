from libc.string cimport memset


cdef class ConstantFeatures(Workspace):
    """Which features are known to be constant in a node: what is so in one node is so in its whole subtree."""

    def __init__(self, Py_ssize_t n_features):
        self.n_features = n_features
        self.constant_in = <Stretch*>self.reserve(n_features + 1, sizeof(Stretch)) + 1  # that of -1 is never read

    cdef void start_tree(self) noexcept nogil:
        memset(self.constant_in, 0, self.n_features * sizeof(Stretch))

    cdef void visit(self, int start, int n) noexcept nogil:
        self.node = Stretch(start, start + n)
