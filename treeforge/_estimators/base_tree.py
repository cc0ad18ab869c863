"""The methods of a single tree.

`check_input` is accepted for the programs that pass it, and changes nothing: the checks are cheap, and the kernels
rely on them.
"""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._estimators.base import Model
from treeforge._model.pruning import pruning_path
from treeforge._model.view import TreeView
from treeforge._training.fitting import fit_tree


class PruningPath(dict[str, NDArray[np.float64]]):
    """`ccp_alphas` and `impurities`, as keys and as attributes."""

    @property
    def ccp_alphas(self) -> NDArray[np.float64]:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> NDArray[np.float64]:
        return self["impurities"]


class SingleTree(Model):
    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, check_input: bool = True) -> Self:
        """Grow the tree. If that fails or is interrupted, an earlier fit stays as it was.

        `X` is an array, a sparse matrix, a table or a list of dicts, of shape (rows, features); NaN is a missing value.
        `y` has shape (rows,) or (rows, outputs). `sample_weight` is finite and not negative. `check_input` is ignored.
        """
        self._adopt(fit_tree(self._plan_fit(), X, y, sample_weight))
        return self

    @property
    def tree_(self) -> TreeView:
        """The nodes, as parallel read-only arrays. `tree_.root` is a view of them to walk."""
        fitted = self._fitted
        return fitted.derived.get("view", fitted.view)

    @property
    def max_features_(self) -> int:
        """The number of features that `max_features` came to."""
        fitted = self._fitted
        return fitted.tree_arguments.count_features(fitted.schema.n_features)

    def get_depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """Return the node number of the leaf that each row reaches."""
        return self._apply(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a CSR matrix of shape (rows, nodes), with a one for each node that a row passes. Needs scipy."""
        return self._trace_paths(X)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> PruningPath:
        """Return the `ccp_alphas` at which a tree grown on this data shrinks, and its leaves' total `impurities`.

        The estimator itself is left as it is.
        """
        arguments = self.__sklearn_clone__()._plan_fit()
        arguments.task.require("cost_complexity_pruning_path")
        fitted = fit_tree(replace(arguments, tree=replace(arguments.tree, ccp_alpha=0.0)), X, y, sample_weight)
        ccp_alphas, impurities = pruning_path(fitted.trees[0], fitted.task)
        return PruningPath(ccp_alphas=ccp_alphas, impurities=impurities)
