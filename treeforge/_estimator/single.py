"""The methods of a single tree.

`check_input` is accepted for the programs that pass it, and changes nothing: the checks are cheap, and the kernels
rely on them.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._estimator.arguments import TREE_CLASSIFIER, TREE_REGRESSOR
from treeforge._estimator.model import Classifier, Model, Regressor
from treeforge._model.pruning import pruning_path
from treeforge._model.tree import Tree
from treeforge._training.fitting import fit_tree
from treeforge._training.plan import count_features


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

        `X` is an array, a sparse matrix or a data frame, of shape (rows, features); NaN is a missing value. `y` has
        shape (rows,) or (rows, outputs). `sample_weight` is finite and not negative.
        """
        self._adopt(fit_tree(self._checked_arguments(), X, y, sample_weight))
        return self

    @property
    def tree_(self) -> Tree:
        """The nodes, as parallel read-only arrays. `tree_.root` is a view of them to walk."""
        return self._fitted.trees[0]

    @property
    def max_features_(self) -> int:
        """The number of features that `max_features` came to."""
        fitted = self._fitted
        return count_features(fitted.tree_arguments["max_features"], fitted.schema.n_features)

    def get_depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """Return the node number of the leaf that each row reaches."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a CSR matrix of shape (rows, nodes), with a one for each node that a row passes. Needs scipy."""
        return self._paths(X)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> PruningPath:
        """Return the `ccp_alphas` at which a tree grown on this data shrinks, and its leaves' total `impurities`.

        The estimator itself is left as it is.
        """
        arguments = self.__sklearn_clone__()._checked_arguments() | {"ccp_alpha": 0.0}
        ccp_alphas, impurities = pruning_path(fit_tree(arguments, X, y, sample_weight).trees[0])
        return PruningPath(ccp_alphas=ccp_alphas, impurities=impurities)


class TreeClassifier(SingleTree, Classifier):
    _rules = TREE_CLASSIFIER

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Return the heaviest class in each row's leaf, of shape (rows,) or (rows, outputs)."""
        # As in scikit-learn, a subclass's own predict_proba steers a forest's predict, but not a tree's.
        return self._most_probable(super().predict_proba(X))

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the class shares in each row's leaf, of shape (rows, classes); a list for several outputs."""
        return super().predict_proba(X)


class TreeRegressor(SingleTree, Regressor):
    _rules = TREE_REGRESSOR

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Return the value of each row's leaf, of shape (rows,) or (rows, outputs)."""
        return super().predict(X)
