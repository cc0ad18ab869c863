"""One tree's nodes, for kernels that look at both sides of a split. The packed trees serve only to reach a leaf."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t

from treeforge._kernels.common.workspace cimport Workspace


cdef struct UnpackedNode:
    double threshold
    const int32_t* levels
    int32_t n_levels
    int32_t feature  # negative at a leaf
    int32_t right  # the right child; at a leaf, its number among the leaves
    bint missing_right


cdef inline UnpackedNode* unpack_nodes(routing, Workspace owner) except NULL:
    """The nodes point into `routing`, which must outlive them."""
    cdef const int32_t[::1] feature = routing.feature, n_levels = routing.n_levels, levels = routing.levels
    cdef const double[::1] threshold = routing.threshold
    cdef const uint8_t[::1] missing_left = routing.missing_left
    cdef UnpackedNode* nodes = <UnpackedNode*>owner.reserve(feature.shape[0], sizeof(UnpackedNode))
    cdef int32_t* waiting = <int32_t*>owner.reserve(feature.shape[0], sizeof(int32_t))  # for their right child
    cdef Py_ssize_t node, split = 0, level_set = 0, level = 0, n_waiting = 0
    with nogil:
        for node in range(feature.shape[0]):
            nodes[node].feature = feature[node]
            if feature[node] < 0:
                nodes[node].right = node - split
                if n_waiting:
                    n_waiting -= 1
                    nodes[waiting[n_waiting]].right = node + 1
                continue
            nodes[node].threshold, nodes[node].missing_right = threshold[split], not missing_left[split]
            if isnan(threshold[split]):
                nodes[node].n_levels = n_levels[level_set]
                nodes[node].levels = &levels[level] if n_levels[level_set] else NULL
                level += n_levels[level_set]
                level_set += 1
            waiting[n_waiting] = node
            n_waiting += 1
            split += 1
    return nodes


cdef inline bint goes_right(const UnpackedNode* node, double value) noexcept nogil:
    if not isnan(node.threshold):
        return not value <= node.threshold if node.missing_right else value > node.threshold
    cdef const int32_t* level = node.levels
    cdef Py_ssize_t half, n_levels = node.n_levels
    while n_levels > 1:
        half = n_levels // 2
        level += half * (level[half] <= value)
        n_levels -= half
    return node.missing_right ^ (n_levels > 0 and level[0] == value)
