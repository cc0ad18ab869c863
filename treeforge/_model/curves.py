"""The survival and the cumulative hazard that a forest predicts: the means of its leaves' curves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.survival.curves import StepPools
from treeforge._kernels.table.layout import Table, take_rows
from treeforge._kernels.tree.arrays import SurvivalLeaves
from treeforge._model.predictor import Predictor
from treeforge._model.tree import Tree
from treeforge._parallel import cut_rows, run_tasks

LEAVES_PER_TASK = 500_000
CELLS_PER_THREAD = 200_000  # fewer are written sooner than a thread starts


class CurveForest:
    """Any number of threads may use it at once."""

    def __init__(self, trees: Sequence[Tree], event_times: NDArray[np.float64], predictor: Predictor) -> None:
        self._event_times, self._predictor, self._n_trees = event_times, predictor, len(trees)
        self._pools, self._highest_hazard = StepPools(len(trees)), 1.0
        for tree in trees:
            leaves = tree.leaves
            assert isinstance(leaves, SurvivalLeaves)
            starts = np.append(np.int32(0), tree.spread(leaves.n_steps, tree.leaf_nodes())).cumsum(dtype=np.int32)
            self._pools.add(starts, leaves.time, leaves.hazard)
            totals = np.add.reduceat(leaves.hazard, starts[:-1][starts[:-1] < starts[1:]])
            self._highest_hazard = totals.max(initial=self._highest_hazard)

    def predict(self, table: Table, times: NDArray[np.float64], survival: bool, n_threads: int) -> NDArray[np.float64]:
        """Of shape (rows, times). The times ascend."""
        curves, column_of_time = np.empty((table.shape[0], len(times))), times.searchsorted(self._event_times)
        scale = 2.0 ** (62 - np.frexp(self._n_trees * (1 if survival else self._highest_hazard))[1])

        def predict_rows(rows: slice) -> None:
            leaves = self._predictor.apply(take_rows(table, rows), 1)
            self._pools.fill(curves[rows], leaves, column_of_time, survival, scale)

        n_threads = min(n_threads, 1 + len(curves) * (len(times) + 10 * self._n_trees) // CELLS_PER_THREAD)
        run_tasks(predict_rows, cut_rows(len(curves), LEAVES_PER_TASK // self._n_trees, n_threads), n_threads)
        return curves
