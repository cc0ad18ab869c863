"""From a tree that has grown by the log-rank statistic to the steps of its leaves' curves."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.sorting cimport Sorter, code_of, make_key, position_of
from treeforge._kernels.grow.criteria.base cimport Criterion, true_weight
from treeforge._kernels.grow.grower cimport Grower

import numpy as np


def leaf_steps(Grower grower, const int32_t[::1] n_rows):
    """The leaves' weights, and their `n_steps`, `time` and `hazard`. The weight at risk adds up from the end."""
    cdef Criterion criterion = grower.criterion
    cdef Sorter sorter = Sorter(np.max(n_rows))
    cdef const int32_t[:, ::1] labels = criterion.tree_rows.labels
    cdef Py_ssize_t leaf, i, first_row = grower.root.n, step = grower.root.n
    leaf_weights, step_counts = np.empty(n_rows.shape[0]), np.zeros(n_rows.shape[0], np.int32)
    cdef double[::1] weights = leaf_weights, hazard = np.empty(step)
    cdef int32_t[::1] n_steps = step_counts, time = np.empty(step, np.int32)
    cdef uint32_t label, highest
    cdef double weight, events, at_risk
    cdef int64_t work = 0
    with nogil:
        for leaf in range(n_rows.shape[0] - 1, -1, -1):
            first_row -= n_rows[leaf]
            criterion.visit(first_row, n_rows[leaf])
            highest, events, at_risk = 0, 0, 0
            for i in range(criterion.n):
                label = labels[criterion.rows[i], 0]
                sorter.keys[i], highest = make_key(label, i), max(highest, label)
            sorter.sort(sorter.keys, criterion.n, 0, highest)
            for i in range(criterion.n - 1, -1, -1):
                label, weight = code_of(sorter.keys[i]), true_weight(criterion, position_of(sorter.keys[i]))
                at_risk += weight
                events += weight * (label & 1)
                if events and (i == 0 or code_of(sorter.keys[i - 1]) >> 1 != label >> 1):
                    step -= 1
                    time[step], hazard[step], events = (label >> 1) - 1, events / at_risk, 0
                    n_steps[leaf] += 1
            weights[leaf] = at_risk
            count_work(&work, 8 * <int64_t>criterion.n)
    return leaf_weights, (step_counts, np.array(time[step:]), np.array(hazard[step:]))
