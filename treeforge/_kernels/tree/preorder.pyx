"""Passes over one tree's nodes, which are in preorder. `right` holds each node's right child, or -1 at a leaf."""

import numpy as np

from libc.math cimport M_LN2
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport log

cdef enum:
    HEADROOM = 8  # sums of four differences of the largest doubles stay finite


cdef struct ClassWeight:
    int32_t slot
    double weight


def right_children(const int32_t[::1] feature):
    cdef Py_ssize_t node, n_nodes = feature.shape[0]
    children = np.full(n_nodes, -1, np.intp)
    cdef Py_ssize_t[::1] right = children, subtree_end = np.arange(1, n_nodes + 1, dtype=np.intp)
    with nogil:
        for node in reversed(range(n_nodes)):
            if feature[node] >= 0:
                right[node] = subtree_end[node + 1]
                subtree_end[node] = subtree_end[right[node]]
    return children


def count_depths(const Py_ssize_t[::1] right):
    """The number of nodes on the path to each node, itself included."""
    depths = np.ones(right.shape[0], np.int64)
    cdef int64_t[::1] depth = depths
    cdef Py_ssize_t node
    with nogil:
        for node in range(right.shape[0]):
            if right[node] >= 0:
                depth[node + 1] = depth[right[node]] = depth[node] + 1
    return depths


def add_up(const Py_ssize_t[::1] right, double[:, ::1] values):
    """Turn each node's own values into the sums over its subtree."""
    cdef Py_ssize_t node, k
    with nogil:
        for node in reversed(range(right.shape[0])):
            if right[node] >= 0:
                for k in range(values.shape[1]):
                    values[node, k] += values[node + 1, k] + values[right[node], k]


def average_up(const Py_ssize_t[::1] right, const double[::1] weight, double[:, ::1] values):
    """Give each split the weighted mean of its children's values."""
    cdef Py_ssize_t node, k
    cdef double a, b, mean
    with nogil:
        for node in reversed(range(right.shape[0])):
            if right[node] >= 0:
                for k in range(values.shape[1]):
                    a, b = values[node + 1, k], values[right[node], k]
                    mean = weight[node + 1] / weight[node] * a + weight[right[node]] / weight[node] * b
                    values[node, k] = min(max(mean, min(a, b)), max(a, b))  # rounding may have left the range


def add_gains(
    const Py_ssize_t[::1] right, const double[::1] weight, const double[:] mean, bint poisson, double[::1] gain
):
    """Add how much each split lowers its node's squared error, or half Poisson deviance, in one output.

    The inner nodes' means are rounded at the targets' full size. Their differences are therefore taken from each
    subtree's first leaf and the mean's offset from it, so that a part common to all targets costs no digits.
    """
    cdef Py_ssize_t node, left
    cdef double[::1] first = np.divide(mean, HEADROOM), offset = np.zeros(right.shape[0])
    cdef double left_part, right_part, difference
    with nogil:
        for node in reversed(range(right.shape[0])):
            if right[node] < 0:
                continue
            left = node + 1
            left_part, right_part = weight[left] / weight[node], weight[right[node]] / weight[node]
            difference = (first[left] - first[right[node]]) + (offset[left] - offset[right[node]])
            first[node], offset[node] = first[left], offset[left] - right_part * difference
            difference *= HEADROOM
            if not poisson:
                if left_part > 0 and right_part > 0:  # or a difference that overflows would give NaN
                    gain[node] += (left_part * difference) * (right_part * difference)
            elif mean[node] > 0:
                gain[node] += mean[node] * (
                    left_part * half_deviance(right_part * difference / mean[node])
                    + right_part * half_deviance(-left_part * difference / mean[node])
                )


cdef double half_deviance(double excess) noexcept nogil:
    """Of the value 1 + `excess` from the mean 1. Near zero the formula cancels, and its series takes over."""
    if -1e-3 < excess < 1e-3:
        return excess * excess * (1 / 2.0 - excess * (1 / 6.0 - excess * (1 / 12.0 - excess / 20)))
    cdef double value = max(1 + excess, 0)
    return value * log(value) - (value - 1)


def class_impurities(right, leaves, const int64_t[::1] output_ends, bint entropy):
    """Each node's gini or entropy, averaged over the outputs."""
    impurities = np.empty(len(right))
    sum_classes(right, leaves, impurities, &output_ends[0], entropy, None, None)
    return impurities / output_ends.shape[0]


def class_weights(right, leaves, nodes, Py_ssize_t n_slots):
    """The weight of each slot in each of these distinct nodes."""
    weights, row_of = np.zeros((len(nodes), n_slots)), np.full(len(right), -1, np.intp)
    row_of[nodes] = np.arange(len(nodes))
    sum_classes(right, leaves, None, NULL, False, row_of, weights)
    return weights


cdef sum_classes(
    const Py_ssize_t[::1] right, leaves, double[::1] impurity, const int64_t* output_ends, bint entropy,
    const Py_ssize_t[::1] row_of, double[:, ::1] weights,
):
    """Write each node's impurity or, without `output_ends`, the class weights of the nodes that have a row.

    Every finished subtree leaves its non-zero class weights on a stack, so there is no nodes x classes array.
    """
    cdef const int32_t[::1] n_entries = leaves.n_entries, slot = leaves.slot
    cdef const double[::1] weight = leaves.weight
    cdef Py_ssize_t node, k, n_runs = 0, leaf = n_entries.shape[0], entry = slot.shape[0], length
    cdef int64_t work = 0
    cdef Py_ssize_t[::1] starts = np.zeros(leaf + 1, np.intp)
    cdef unsigned char[::1] memory = np.empty(2 * entry * sizeof(ClassWeight), np.uint8)
    cdef ClassWeight* stack = <ClassWeight*>&memory[0]
    cdef ClassWeight* run
    with nogil:
        for node in reversed(range(right.shape[0])):
            if right[node] < 0:
                leaf -= 1
                length = n_entries[leaf]
                entry -= length
                run = stack + starts[n_runs]
                for k in range(length):
                    run[k] = ClassWeight(slot[entry + k], weight[entry + k])
            else:
                n_runs -= 2
                run = stack + starts[n_runs]
                length = merge_runs(run, stack + starts[n_runs + 1], stack + starts[n_runs + 2])
            n_runs += 1
            starts[n_runs] = starts[n_runs - 1] + length
            count_work(&work, length)
            if output_ends:
                impurity[node] = sum_impurities(run, run + length, output_ends, entropy)
            elif row_of[node] >= 0:
                for k in range(length):
                    weights[row_of[node], run[k].slot] = run[k].weight


cdef Py_ssize_t merge_runs(ClassWeight* start, ClassWeight* middle, ClassWeight* end) noexcept nogil:
    """Replace two adjacent runs by their sum, built in the room after them, and return its length."""
    cdef ClassWeight* a = start
    cdef ClassWeight* b = middle
    cdef Py_ssize_t length = 0
    while a < middle or b < end:
        end[length] = ClassWeight(a.slot if b == end or (a < middle and a.slot < b.slot) else b.slot, 0)
        if a < middle and a.slot == end[length].slot:
            end[length].weight += a.weight
            a += 1
        if b < end and b.slot == end[length].slot:
            end[length].weight += b.weight
            b += 1
        length += 1
    memcpy(start, end, length * sizeof(ClassWeight))
    return length


cdef double sum_impurities(
    const ClassWeight* run, const ClassWeight* end, const int64_t* output_end, bint entropy
) noexcept nogil:
    cdef double total, share, impurity = 0
    cdef Py_ssize_t k, n_classes
    while run < end:
        total, n_classes = 0, 0
        while run + n_classes < end and run[n_classes].slot < output_end[0]:
            total += run[n_classes].weight
            n_classes += 1
        for k in range(n_classes):
            share = run[k].weight / total
            impurity += share * (-log(share) / M_LN2 if entropy else 1 - share)
        run += n_classes
        output_end += 1
    return impurity


def group_by_leaf(const int32_t[::1] leaf, Py_ssize_t n_nodes):
    """The row numbers, ordered by their leaf in one tree, and where each node's run of them starts."""
    order, cursors = np.empty(leaf.shape[0], np.int32), np.zeros(n_nodes + 2, np.int32)
    cdef int32_t[::1] rows = order, cursor = cursors
    cdef Py_ssize_t i
    with nogil:
        for i in range(leaf.shape[0]):
            cursor[leaf[i] + 2] += 1
        for i in range(n_nodes):
            cursor[i + 2] += cursor[i + 1]
        for i in range(leaf.shape[0]):
            rows[cursor[leaf[i] + 1]] = i
            cursor[leaf[i] + 1] += 1
    return order, cursors[:n_nodes + 1]


def write_paths(
    const Py_ssize_t[::1] right, const Py_ssize_t[:] leaves, Py_ssize_t offset, Py_ssize_t[::1] cursors,
    Py_ssize_t[::1] out,
):
    """Write the nodes from the root to each row's leaf, plus `offset`, at that row's cursor, and advance it."""
    cdef Py_ssize_t row, node
    with nogil:
        for row in range(leaves.shape[0]):
            node = 0
            while node >= 0:
                out[cursors[row]] = offset + node
                cursors[row] += 1
                node = right[node] if leaves[row] >= right[node] else node + 1
