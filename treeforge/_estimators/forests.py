"""The four estimators that grow many trees."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import warnings
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.tables import read_table
from treeforge._estimators.arguments import ClassWeight
from treeforge._estimators.base_forest import Forest
from treeforge._estimators.docstrings import documented
from treeforge._estimators.supervised import Classifier, Regressor
from treeforge._estimators.trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from treeforge._model.fitted import Fitted
from treeforge._model.intervals import LeafMoments, read_coverage
from treeforge._model.quantiles import QuantileForest, read_quantiles
from treeforge._parallel import count_threads
from treeforge._tasks.classification import Classification
from treeforge._tasks.regression import Regression
from treeforge._training.settings import Metric, RandomSource


class ForestClassifier(Forest, Classifier):
    bootstrap: bool
    sampling: str | None
    voting: str

    def _make_task(self) -> Classification:
        if self.sampling == "balanced" and isinstance(self.class_weight, dict | list):
            raise ValueError("class_weight cannot go together with sampling='balanced', which draws all classes alike.")
        is_whole_table = self.class_weight == "balanced_subsample" and not (self.bootstrap or self.sampling)
        class_weight = "balanced" if is_whole_table else self.class_weight
        return Classification(class_weight=class_weight, hard_voting=self.voting == "hard")

    @property
    def _predicting(self) -> Fitted:
        fitted, is_hard = self._fitted, self._check("voting", self.voting) == "hard"
        task = fitted.task
        assert isinstance(task, Classification)
        if task.hard_voting == is_hard:
            return fitted
        return fitted.derived.get("other voting", lambda: replace(fitted, task=replace(task, hard_voting=is_hard)))

    @property
    def oob_decision_function_(self) -> NDArray[np.float64]:
        """Out-of-bag probabilities of shape (rows, classes) or (rows, classes, outputs); NaN for a row in every bag."""
        fitted = self._fitted
        task, shares = fitted.task, self._out_of_bag(fitted, "oob_decision_function_").prediction
        if task.n_outputs == 1:
            return shares
        parts = [np.pad(part, [(0, 0), (0, max(task.widths) - part.shape[1])]) for part in task.arrange(shares)]
        return np.stack(parts, axis=2)


class ForestRegressor(Forest, Regressor):
    keep_targets: bool

    def _make_task(self) -> Regression:
        return Regression(keep_targets=self.keep_targets)

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> NDArray[np.float64]:
        """Return quantiles of the training targets that share leaves with each row. Needs `keep_targets=True`.

        `quantiles` are numbers in [0, 1], in any order. The result has shape (rows, quantiles) or (rows, outputs,
        quantiles), without the last axis for a bare number.
        """
        fitted, shares = self._fitted, read_quantiles(quantiles)
        trees, predictor = fitted.trees, fitted.predictor(self._n_jobs)
        forest = fitted.derived.get("quantiles", lambda: QuantileForest(trees, fitted.task.n_outputs, predictor))
        _warn_of_constraints(fitted, "quantiles")
        values = forest.predict(read_table(X, fitted.schema), shares.ravel(), count_threads(self._n_jobs))
        values = values[:, 0] if values.shape[1] == 1 else values
        return values if shares.ndim else values[..., 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Return bounds that hold a new row's target with the chance `coverage`, of shape (rows, 2).

        They are calibrated on the out-of-bag rows, and wider where the targets that share a row's leaves vary more.
        Needs `keep_targets=True` and `oob_score=True`. Several outputs give (rows, outputs, 2).
        """
        fitted, n_jobs, coverage = self._fitted, self._n_jobs, read_coverage(coverage)
        calibration = fitted.out_of_bag.calibration if fitted.out_of_bag else None
        if calibration is None or any(tree.targets is None for tree in fitted.trees):
            raise ValueError(
                "predict_interval is calibrated on out-of-bag rows during a fit with keep_targets=True and "
                "oob_score=True. This forest has no calibration: fit it so, and do not merge it or edit its trees."
            )
        _warn_of_constraints(fitted, "intervals")
        moments = fitted.derived.get("moments", lambda: LeafMoments(fitted.trees, fitted.schema.n_features, n_jobs))
        bounds = moments.bound(moments.predictor.predict(read_table(X, fitted.schema), n_jobs), calibration, coverage)
        return bounds[:, 0] if bounds.shape[1] == 1 else bounds

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Out-of-bag predictions of shape (rows,) or (rows, outputs); NaN for a row in every bag."""
        values = self._out_of_bag(self._fitted, "oob_prediction_").prediction
        return values[:, 0] if values.shape[1] == 1 else values


def _warn_of_constraints(fitted: Fitted, results: str) -> None:
    signs = fitted.tree_arguments.monotonic_cst
    if signs is not None and any(signs.values() if isinstance(signs, Mapping) else signs):
        warnings.warn(
            f"monotonic_cst holds for predict alone. The {results} come from the training targets, and need not be "
            "monotonic.",
            stacklevel=3,
        )


@documented
class RandomForestClassifier(ForestClassifier):
    """Exact classification trees, each grown on a random draw of the rows, that predict together.

    Call `fit(X, y)`, and then `predict`, `predict_proba` or `score`. `X` is an array, a sparse matrix, a list of dicts,
    or a pandas, Polars or PyArrow table, whose text, categories, dates and missing values need no encoding. `save`
    stores the forest for `treeforge.load`, and `treeforge.explain` shows what it has learnt.

    Examples
    --------
    >>> model = RandomForestClassifier(random_state=0).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    _member_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        voting: str = "soft",
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class RandomForestRegressor(ForestRegressor):
    """Exact regression trees, each grown on a random draw of the rows, whose predictions are averaged.

    Call `fit(X, y)`, and then `predict` or `score`. `X` is an array, a sparse matrix, a list of dicts, or a pandas,
    Polars or PyArrow table, whose text, categories, dates and missing values need no encoding. `save` stores the forest
    for `treeforge.load`, and `treeforge.explain` shows what it has learnt.

    Examples
    --------
    >>> model = RandomForestRegressor(random_state=0).fit([[1], [2], [8], [9]], [1, 2, 8, 9])
    >>> bool(model.predict([[0]])[0] < model.predict([[10]])[0])
    True
    """

    _member_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        keep_targets: bool = False,
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class ExtraTreesClassifier(ForestClassifier):
    """A forest of classification trees with random thresholds, which by default all grow on all the rows.

    Examples
    --------
    >>> model = ExtraTreesClassifier(random_state=0).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    _member_class = ExtraTreeClassifier
    _fixed_arguments = MappingProxyType({"splitter": "random"})

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        voting: str = "soft",
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class ExtraTreesRegressor(ForestRegressor):
    """A forest of regression trees with random thresholds, which by default all grow on all the rows.

    Examples
    --------
    >>> model = ExtraTreesRegressor(random_state=0).fit([[1], [2], [8], [9]], [1, 2, 8, 9])
    >>> bool(model.predict([[0]])[0] < model.predict([[10]])[0])
    True
    """

    _member_class = ExtraTreeRegressor
    _fixed_arguments = MappingProxyType({"splitter": "random"})

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | dict[Any, int] | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        keep_targets: bool = False,
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())
