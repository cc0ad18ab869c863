"""The order in which cost-complexity pruning cuts a tree, in n log n.

A cut removes a connected group of splits, and its alpha is their mean gain. From the leaves up, each split starts a
group and absorbs those below it that would outlast it. A subtree's groups wait in a skew heap, largest alpha first.
"""

import numpy as np

from libc.stdint cimport uint8_t


def find_cuts(const Py_ssize_t[::1] right, const double[::1] gains):
    """The top node of each cut, its alpha and its gain. A cut's alpha is above those of all cuts beneath it."""
    cdef Py_ssize_t node, top, n_nodes = right.shape[0]
    alphas, group_gains, tops = np.zeros(n_nodes), np.array(gains), np.zeros(n_nodes, bool)
    cdef double[::1] alpha = alphas, gain = group_gains, n_splits = np.ones(n_nodes)
    cdef uint8_t[::1] is_top = tops
    cdef Py_ssize_t[:, ::1] below = np.full((n_nodes, 2), -1, np.intp)
    with nogil:
        for node in reversed(range(n_nodes)):
            if right[node] < 0:
                continue
            alpha[node] = gain[node]
            top = meld(
                node + 1 if is_top[node + 1] else -1, right[node] if is_top[right[node]] else -1, alpha, below
            )
            while top >= 0 and alpha[top] >= alpha[node]:
                is_top[top] = False
                gain[node] += gain[top]
                n_splits[node] += n_splits[top]
                alpha[node] = gain[node] / n_splits[node]
                top = meld(below[top, 0], below[top, 1], alpha, below)
            is_top[node] = True
            below[node, 0] = top
    return np.flatnonzero(tops), alphas[tops], group_gains[tops]


cdef Py_ssize_t meld(Py_ssize_t a, Py_ssize_t b, double[::1] alpha, Py_ssize_t[:, ::1] below) noexcept nogil:
    """Join two heaps, either of which may be empty (-1), and return the top."""
    cdef Py_ssize_t top, rest
    cdef Py_ssize_t* link = &top
    while a >= 0 and b >= 0:
        if alpha[a] < alpha[b]:
            a, b = b, a
        link[0] = a
        rest = below[a, 1]
        below[a, 1] = below[a, 0]
        link = &below[a, 0]
        a = rest
    link[0] = max(a, b)
    return top
