"""A tree while it grows: its splits, and the nodes that they imply."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.random cimport mix

cdef enum:
    NO_SPLIT = -1


cdef union SplitPoint:
    int32_t neighbours[2]  # the rows on either side; their values are read later, when many reads can overlap
    double threshold
    int64_t levels  # where the set stands in the splitter's list, after its size


cdef struct Split:
    SplitPoint point
    double middle  # under a monotonic constraint, the value that neither side may cross
    int32_t feature, n_left
    int32_t children[2]  # their splits, or NO_SPLIT
    signed char missing_left, direction


cdef struct Node:
    int32_t start, n  # its stretch of the tree's rows
    int32_t depth
    uint64_t seed  # from the tree's seed and the path to the node
    int32_t* split  # where the number of its split is kept
    double lowest, highest  # monotonic bounds on its value


cdef inline Node child_of(const Node* node, Split* split, bint right) noexcept nogil:
    cdef bint is_raised = split.direction == (1 if right else -1), is_lowered = split.direction == (-1 if right else 1)
    return Node(
        node.start + split.n_left if right else node.start,
        node.n - split.n_left if right else split.n_left,
        node.depth + 1,
        mix(node.seed + 1 + right),
        &split.children[right],
        split.middle if is_raised else node.lowest,
        split.middle if is_lowered else node.highest,
    )
