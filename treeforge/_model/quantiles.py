"""Meinshausen's quantile regression forest. docs/explaining.md has the definition."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._kernels.explain.quantiles import TargetPools
from treeforge._kernels.table.layout import Table, take_rows
from treeforge._model.predictor import Predictor
from treeforge._model.tree import Tree
from treeforge._parallel import cut_rows, run_tasks

LEAVES_PER_TASK = 500_000


class QuantileForest:
    """Any number of threads may use it at once."""

    def __init__(self, trees: Sequence[Tree], n_outputs: int, predictor: Predictor) -> None:
        self._predictor = predictor
        self._pools = TargetPools(len(trees), n_outputs)
        for tree in trees:
            if tree.targets is None:
                raise ValueError(
                    "predict_quantiles needs the training targets in every tree, and this forest has trees without "
                    "them. Fit it with keep_targets=True."
                )
            sizes = np.zeros(tree.n_nodes + 1, np.int32)
            sizes[1:][tree.leaf_nodes()] = tree.leaves.n_rows
            self._pools.add(sizes.cumsum(dtype=np.int32), tree.targets.value, tree.targets.weight)

    def predict(self, table: Table, quantiles: NDArray[np.float64], n_threads: int) -> NDArray[np.float64]:
        """Of shape (rows, outputs, quantiles)."""
        pools, order = self._pools, quantiles.argsort()
        result = np.empty((table.shape[0], pools.n_outputs, len(quantiles)))

        def predict_rows(rows: slice) -> None:
            leaves = self._predictor.apply(take_rows(table, rows), 1)
            result[rows, :, order] = pools.find_quantiles(leaves, quantiles[order])

        run_tasks(predict_rows, cut_rows(len(result), LEAVES_PER_TASK // pools.n_trees, n_threads), n_threads)
        return result


def read_quantiles(quantiles: ArrayLike) -> NDArray[np.float64]:
    shares = np.asarray(quantiles)
    if (
        shares.dtype.kind not in "iuf"
        or shares.ndim > 1
        or not shares.size
        or not np.all((shares >= 0) & (shares <= 1))
    ):
        raise ValueError(f"quantiles must be a number in [0, 1] or a sequence of such numbers, not {quantiles!r}.")
    return shares.astype(np.float64)
