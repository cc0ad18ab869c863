from treeforge._kernels.criteria.base cimport MAX_VIEWS, weight_of


cdef class ClassCounts(Criterion):
    """The weight of each class. A slot is a class number plus the classes of all earlier outputs."""

    def __init__(self, const int32_t[:, ::1] labels, Py_ssize_t n_slots, strategy):
        Criterion.__init__(self, labels.shape[0], labels.shape[1], strategy)
        self.labels, self.n_slots = labels, n_slots
        self.slots = <int32_t*>self.reserve(self.capacity * self.n_outputs, sizeof(int32_t))
        self.present = <int32_t*>self.reserve(n_slots, sizeof(int32_t))
        self.totals = <int64_t*>self.reserve(n_slots, sizeof(int64_t))
        self.left = <int64_t*>self.reserve(n_slots, sizeof(int64_t))

    cdef bint load(self, const int32_t* rows, int n) noexcept nogil:
        cdef Py_ssize_t i, output, n_outputs = self.n_outputs
        cdef const int32_t* labels = &self.labels[0, 0]
        cdef int32_t slot
        cdef int n_present = 0
        self.load_weights(rows, n)
        for i in range(self.n_present):
            self.totals[self.present[i]] = 0
        for output in range(n_outputs):
            for i in range(n):
                slot = labels[rows[i] * n_outputs + output]
                self.slots[i * n_outputs + output] = slot
                self.present[n_present] = slot
                n_present += self.totals[slot] == 0
                self.totals[slot] += self.weights[i]
        self.n_present = n_present
        self.n_views = 1 if n_present == 2 else min(n_present, <int>MAX_VIEWS)
        return n_present > n_outputs

    cdef void clear(self) noexcept nogil:
        cdef int k
        Criterion.clear(self)
        for k in range(self.n_present):
            self.left[self.present[k]] = 0

    cdef void mirror(self) noexcept nogil:
        cdef int k
        Criterion.mirror(self)
        for k in range(self.n_present):
            self.left[self.present[k]] = self.totals[self.present[k]] - self.left[self.present[k]]

    cdef void take(self, const int32_t* positions, int n) noexcept nogil:
        cdef Py_ssize_t i, output, n_outputs = self.n_outputs
        cdef int64_t taken = 0
        for output in range(n_outputs):
            taken = 0
            for i in range(n):
                taken += self.weights[positions[i]]
                self.left[self.slots[positions[i] * n_outputs + output]] += self.weights[positions[i]]
        self.left_rows += n
        self.left_weight += taken

    cdef double side_value(self, bint left) noexcept nogil:
        if left:
            return <double>self.left[1] / self.left_weight
        return <double>(self.totals[1] - self.left[1]) / (self.weight - self.left_weight)

    cdef void add_view(self, int view, const int32_t* groups, int64_t* sums) noexcept nogil:
        cdef Py_ssize_t i, output
        for output in range(self.n_outputs):
            for i in range(self.n):
                sums[groups[i]] += self.weights[i] * (self.slots[i * self.n_outputs + output] == self.present[view])

    cdef double describe(self, const int32_t* rows, int n, double* value) noexcept nogil:
        cdef double total = 0, second = 0, weight
        cdef int i
        for i in range(n):
            weight = weight_of(&self.tree_weights, rows[i])
            total += weight
            second += weight * (self.labels[rows[i], 0] == 1)
        value[0] = second / total
        return 0
