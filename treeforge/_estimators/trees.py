"""The four estimators that grow one tree."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._estimators.arguments import ClassWeight
from treeforge._estimators.base_tree import SingleTree
from treeforge._estimators.docstrings import documented
from treeforge._estimators.supervised import Classifier, Regressor
from treeforge._training.settings import RandomSource


class TreeClassifier(SingleTree, Classifier):
    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Return the heaviest class in each row's leaf, of shape (rows,) or (rows, outputs)."""
        fitted = self._fitted
        return self._most_probable(fitted, self._predict(fitted, X))

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the class shares in each row's leaf, of shape (rows, classes); a list for several outputs."""
        return super().predict_proba(X)


class TreeRegressor(SingleTree, Regressor):
    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Return the value of each row's leaf, of shape (rows,) or (rows, outputs)."""
        return super().predict(X)


@documented
class DecisionTreeClassifier(TreeClassifier):
    """A classification tree that considers every threshold between two distinct values.

    Examples
    --------
    >>> model = DecisionTreeClassifier(random_state=0).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class DecisionTreeRegressor(TreeRegressor):
    """A regression tree that considers every threshold between two distinct values.

    Examples
    --------
    >>> model = DecisionTreeRegressor(random_state=0).fit([[1], [2], [8], [9]], [1, 2, 8, 9])
    >>> bool(model.predict([[0]])[0] < model.predict([[10]])[0])
    True
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that by default tries one random threshold for each of a few features.

    Examples
    --------
    >>> model = ExtraTreeClassifier(random_state=0).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that by default tries one random threshold for each feature.

    Examples
    --------
    >>> model = ExtraTreeRegressor(random_state=0).fit([[1], [2], [8], [9]], [1, 2, 8, 9])
    >>> bool(model.predict([[0]])[0] < model.predict([[10]])[0])
    True
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())
