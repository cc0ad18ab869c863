"""Copies the first levels of a packed tree into arrays, from which vector code loads a whole level at once."""

from libc.stdint cimport uint32_t

from treeforge._kernels.predict.lanes cimport SPLIT_WORDS, TOP_LEVELS, Top
from treeforge._kernels.predict.packing cimport CATEGORICAL, PackedSplit


cdef inline void copy_top(const uint32_t* splits, uint32_t root, Top* top) noexcept nogil:
    """A split takes the place of a child that is a leaf, and of both if it is categorical, so lanes wait there.

    The copy ends before a level that would move no lane, or that has mostly categorical splits.
    """
    cdef PackedSplit split
    cdef Py_ssize_t node, size, n_categorical
    cdef uint32_t place, left, right, any_child, stride
    top.place[1], top.n_levels = root, 0
    while top.n_levels < TOP_LEVELS:
        size, n_categorical, any_child = 1 << top.n_levels, 0, 0
        for node in range(size, 2 * size):
            place = top.place[node]
            split = (<const PackedSplit*>(splits + place))[0]
            left, right = max(split.child[0], 0), max(split.child[1], 0)
            stride = 0 if split.test & CATEGORICAL else SPLIT_WORDS
            top.key[node], top.test[node] = split.key, split.test
            top.place[2 * node], top.place[2 * node + 1] = place + left * stride, place + right * stride
            n_categorical += not stride
            any_child |= left | right
        if not any_child or 2 * n_categorical > size:
            return
        top.n_levels += 1
