from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, uint64_t

from treeforge._kernels.grow.batch_splitter cimport can_batch
from treeforge._kernels.grow.nodes cimport NO_SPLIT, child_of
from treeforge._kernels.grow.tree_rows cimport Weights
from treeforge._kernels.grow.waiting_nodes cimport add_if
from treeforge._kernels.simd.compiler cimport trailing_zeros64

cdef double TOLERANCE = 1e-12  # a limit that is met on paper is met after rounding


cdef class Grower(Workspace):
    """Grows trees, one after another, on one thread. to_arrays.pyx turns the last one into arrays."""

    def __init__(self, Splitter splitter, settings):
        self.splitter, self.criterion, self.limits = splitter, splitter.criterion, &splitter.search.limits
        self.max_depth = settings.max_depth or INT32_MAX
        self.max_leaf_nodes = min(settings.max_leaf_nodes or 0, self.criterion.capacity)
        self.min_samples_split = min(max(settings.min_samples_split, 2 * settings.min_samples_leaf), INT32_MAX)
        self.min_weight_fraction_leaf = settings.min_weight_fraction_leaf
        self.min_impurity_decrease = settings.min_impurity_decrease
        splitter.search.needs_gain = self.max_leaf_nodes > 0 or self.min_impurity_decrease > 0
        self.limits.min_rows = self.criterion.sketch.min_rows = settings.min_samples_leaf
        if can_batch(splitter, settings):
            self.batches = BatchSplitter(splitter, settings)
        cdef Py_ssize_t most_leaves = min(self.criterion.capacity, 1 << min(self.max_depth, 30))
        self.splits = <Split*>self.reserve(most_leaves, sizeof(Split))
        self.stack = <Node*>self.reserve(most_leaves, sizeof(Node))
        self.heap = <Candidate*>self.reserve(self.max_leaf_nodes, sizeof(Candidate))

    def grow(self, row_weights, uint64_t seed):
        """Grow a tree on the rows of positive weight. The weights are int32 if they are whole, else float64."""
        cdef Weights weights = Weights(NULL, NULL)
        if row_weights.dtype.kind == "i":
            self.whole_weights = row_weights
            weights.whole = &self.whole_weights[0]
        else:
            self.real_weights = row_weights
            weights.real = &self.real_weights[0]
        with nogil:
            self.criterion.tree_rows.start_tree(weights)
            self.criterion.start_tree()
            self.limits.min_weight = self.min_weight_fraction_leaf * self.criterion.tree_rows.total_weight
            if weights.real:  # only their sums are rounded
                self.limits.min_weight *= 1 - TOLERANCE
            self.splitter.start_tree(seed)
            self.root_split, self.n_found, self.n_splits = NO_SPLIT, 0, 0
            self.root = Node(
                0, self.criterion.tree_rows.n, 0, self.splitter.random, &self.root_split, -INFINITY, INFINITY
            )
            if self.max_leaf_nodes:
                grow_best_first(self)
            else:
                grow_depth_first(self)


cdef inline int find_split(Grower self, Candidate* candidate) except -1 nogil:
    """Tell whether the candidate's node may be split. If so, its rows are divided and the candidate has the split."""
    cdef Node* node = &candidate.node
    if node.n < self.min_samples_split or node.depth >= self.max_depth:
        return False
    self.criterion.visit(node.start, node.n)
    if not self.splitter.search.open_node(self.splitter.may_screen):
        return False
    self.limits.lowest, self.limits.highest = node.lowest, node.highest
    if not self.splitter.find_cut(node):
        return False
    cdef double gain = self.splitter.search.best.cut.gain
    candidate.decrease = gain * self.criterion.gain_unit / self.criterion.tree_rows.total_weight if gain > 0 else 0
    if candidate.decrease < self.min_impurity_decrease * (1 - TOLERANCE):
        return False
    self.splitter.divide(node, next_split(self, candidate))
    return True


cdef inline Split* next_split(Grower self, Candidate* candidate) noexcept nogil:
    cdef Split* split = &self.splits[self.n_found]
    split.children[0] = split.children[1] = NO_SPLIT
    candidate.split = self.n_found
    self.n_found += 1
    return split


cdef inline Split* keep_split(Grower self, const Candidate* candidate) noexcept nogil:
    candidate.node.split[0] = candidate.split
    self.n_splits += 1
    return &self.splits[candidate.split]


cdef int grow_depth_first(Grower self) except -1 nogil:
    cdef Candidate candidate
    cdef Split* split
    cdef Py_ssize_t size = 1
    cdef int side, batch_rows = 0 if self.batches is None else self.batches.start_tree()
    if self.splitter.subtree is not None:
        self.splitter.subtree.batch_rows = batch_rows
    self.stack[0] = self.root
    while size:
        size -= 1
        candidate.node = self.stack[size]
        if self.min_samples_split <= candidate.node.n <= batch_rows and candidate.node.depth < self.max_depth:
            add_if(self.batches.waiting, candidate.node, True)
            while self.batches.waiting.full:
                split_batch(self)
        elif find_split(self, &candidate):
            split = keep_split(self, &candidate)
            for side in range(1, -1, -1):  # with no branch for the leaves, which are hard to foresee
                self.stack[size] = child_of(&candidate.node, split, side)
                size += (self.stack[size].n >= self.min_samples_split) & (not self.splitter.search.is_pure[side])
    while batch_rows and split_batch(self):
        pass
    return 0


cdef int split_batch(Grower self) except -1 nogil:
    """Tell whether any nodes were waiting. Their children then wait in turn."""
    cdef Candidate candidate
    cdef Split* split
    cdef Node child
    cdef bint may_split
    cdef bint is_pure[2]
    cdef int lane, side
    if not self.batches.find_cuts():
        return False
    cdef unsigned lanes = self.batches.batch.decided | self.batches.undecided
    while lanes:
        lane, lanes = trailing_zeros64(lanes), lanes & (lanes - 1)
        candidate.node = self.batches.nodes[lane]
        if self.batches.batch.decided >> lane & 1:
            self.batches.divide(lane, next_split(self, &candidate))
            is_pure[:] = [self.batches.batch.pure_sides[0] >> lane & 1, self.batches.batch.pure_sides[1] >> lane & 1]
        elif find_split(self, &candidate):
            is_pure = self.splitter.search.is_pure
        else:
            continue
        split = keep_split(self, &candidate)
        for side in range(2):
            child = child_of(&candidate.node, split, side)
            may_split = (child.n >= self.min_samples_split) & (child.depth < self.max_depth) & (not is_pure[side])
            add_if(self.batches.waiting, child, may_split)
    return True


cdef int grow_best_first(Grower self) except -1 nogil:
    cdef Candidate parent, candidate
    cdef Split* split
    cdef Py_ssize_t size
    cdef int side
    self.heap[0].node = self.root
    size = find_split(self, &self.heap[0])
    while size:
        parent = pop(self.heap, size)
        size -= 1
        split = keep_split(self, &parent)
        if self.n_splits + 1 >= self.max_leaf_nodes:
            break
        for side in range(2):
            candidate.node = child_of(&parent.node, split, side)
            if find_split(self, &candidate):
                push(self.heap, size, candidate)
                size += 1
    return 0


cdef inline bint precedes(const Candidate* a, const Candidate* b) noexcept nogil:
    return a.decrease > b.decrease or (a.decrease == b.decrease and a.split < b.split)


cdef inline void push(Candidate* heap, Py_ssize_t size, Candidate candidate) noexcept nogil:
    cdef Py_ssize_t hole = size
    while hole and precedes(&candidate, &heap[(hole - 1) // 2]):
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = candidate


cdef inline Candidate pop(Candidate* heap, Py_ssize_t size) noexcept nogil:
    """Sink the hole at the top to the bottom, then let the last candidate rise from there."""
    cdef Candidate top = heap[0]
    cdef Py_ssize_t hole = 0, child = 1
    while child < size - 1:
        child += child + 1 < size - 1 and precedes(&heap[child + 1], &heap[child])
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    push(heap, hole, heap[size - 1])
    return top
