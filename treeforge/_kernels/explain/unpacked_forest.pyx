"""A forest's nodes and what its leaves predict, for the kernels that follow a row down both sides of a split."""

import numpy as np

from treeforge._kernels.common.numbers cimport exponent_above, power_of_two
from treeforge._kernels.tree.unpacked_nodes cimport unpack_nodes

cdef enum:
    LARGEST_EXPONENT = 960  # of a scaled value


cdef class UnpackedForest(Workspace):
    """Threads may set different trees at once. After `measure`, any number of kernels may read them."""

    def __cinit__(self, Py_ssize_t n_trees, Py_ssize_t n_features, Py_ssize_t n_slots):
        self.n_trees, self.n_features, self.n_slots, self.scale = n_trees, n_features, n_slots, 1
        self.trees = <UnpackedTree*>self.reserve(n_trees, sizeof(UnpackedTree))

    def set_tree(
        self,
        Py_ssize_t index,
        routing,
        const double[::1] weight,
        const int32_t[::1] leaf,
        const int32_t[::1] slot,
        const double[::1] value,
    ):
        """Take each node's weight and the leaves' votes, and return each slot's mean vote by that weight."""
        cdef UnpackedTree* tree = self.trees + index
        self.buffers.append((routing, weight, slot, value))
        tree.nodes, tree.n_nodes, tree.weight = unpack_nodes(routing, self), weight.shape[0], &weight[0]
        if slot.shape[0]:
            tree.slot, tree.value = &slot[0], &value[0]

        cdef Py_ssize_t n_leaves = (tree.n_nodes + 1) // 2
        cdef int64_t* starts = <int64_t*>self.reserve(n_leaves + 1, sizeof(int64_t))
        cdef double* shared = <double*>self.reserve(self.n_slots, sizeof(double))
        cdef int32_t[::1] path = np.empty(n_leaves, np.int32), n_splits = np.zeros(self.n_features, np.int32)
        cdef int32_t[::1] n_votes = np.zeros(self.n_slots, np.int32)
        cdef double[::1] low = np.full(self.n_slots, np.inf), high = np.full(self.n_slots, -np.inf)
        cdef double[::1] mean = np.zeros(self.n_slots)
        cdef Py_ssize_t node, s, i = 0
        tree.starts, tree.shared = starts, shared
        with nogil:
            measure_paths(tree, &path[0], &n_splits[0])
            for node in range(tree.n_nodes):
                if tree.nodes[node].feature >= 0:
                    continue
                while i < leaf.shape[0] and leaf[i] == tree.nodes[node].right:
                    s = slot[i]
                    low[s], high[s], n_votes[s] = min(low[s], value[i]), max(high[s], value[i]), n_votes[s] + 1
                    mean[s] += weight[node] / weight[0] * value[i]
                    tree.largest = max(tree.largest, abs(value[i]))
                    i += 1
                starts[tree.nodes[node].right + 1] = i
            for s in range(self.n_slots):
                if n_votes[s] == n_leaves:
                    shared[s] = min(max(low[s], 0.0), high[s])
        return np.asarray(mean)

    def measure(self):
        """Call it once, when all trees are set."""
        cdef UnpackedTree tree
        for tree in self.trees[:self.n_trees]:
            self.n_nodes += tree.n_nodes
            self.depth, self.most_on_path = max(self.depth, tree.depth), max(self.most_on_path, tree.most_on_path)
            self.scale = min(self.scale, power_of_two(LARGEST_EXPONENT - exponent_above(tree.largest)))


cdef void measure_paths(UnpackedTree* tree, int32_t* path, int32_t* n_splits) noexcept nogil:
    """Set `depth` and `most_on_path`. `n_splits` counts, by feature, those of the nodes in `path`."""
    cdef Py_ssize_t node, feature, height = 0, n_distinct = 0
    for node in range(tree.n_nodes):
        feature = tree.nodes[node].feature
        if feature >= 0:
            path[height] = node
            height += 1
            n_distinct += n_splits[feature] == 0
            n_splits[feature] += 1
            continue
        tree.depth, tree.most_on_path = max(tree.depth, height), max(tree.most_on_path, n_distinct)
        while height and tree.nodes[path[height - 1]].right <= node:
            height -= 1
            feature = tree.nodes[path[height]].feature
            n_splits[feature] -= 1
            n_distinct -= n_splits[feature] == 0
