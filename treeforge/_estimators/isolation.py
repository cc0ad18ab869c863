"""The forest that finds outliers."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from dataclasses import replace
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.frames import warn_if_misaligned
from treeforge._data.tables import count_rows
from treeforge._data.targets import read_weights
from treeforge._estimators.arguments import ISOLATION_RULES
from treeforge._estimators.base_forest import Forest
from treeforge._estimators.docstrings import documented
from treeforge._estimators.trees import ExtraTreeRegressor
from treeforge._model.fitted import Fitted
from treeforge._tasks.isolation import Isolation
from treeforge._training.fitting import fit_forest
from treeforge._training.isolation import IsolationArguments
from treeforge._training.settings import RandomSource


@documented
class IsolationForest(Forest):
    """Random trees that find outliers: an unusual row is set apart from the others by few splits.

    `score_samples` runs from -1 for an outlier to 0, and is about -0.5 or more for an ordinary row. `predict` gives
    -1 for an outlier and 1 for the others. A level that the fit never saw makes a row an outlier.

    Examples
    --------
    >>> forest = IsolationForest(random_state=0).fit([[1.0], [1.1], [1.2], [1.3], [1.4], [9.0]])
    >>> forest.predict([[1.2], [12.0]]).tolist()
    [1, -1]
    """

    _argument_docs = """
    max_samples : "auto", int or float
        The rows that each tree draws: a count, or a share of the rows of positive weight. "auto" is 256, or all if
        there are fewer.
    contamination : "auto" or float
        The share of the training rows that `predict` should call outliers, up to 0.5. With "auto", those are the rows
        whose score is below -0.5.
    max_features : int or float
        How many features each tree may split on: a count, or a share of them.
    bootstrap : bool
        Let each tree draw its rows with replacement.
    """
    _estimator_type = "outlier_detector"
    _task_type = Isolation
    _member_class = ExtraTreeRegressor
    _rules = ISOLATION_RULES
    _fit_requests = MappingProxyType({})

    max_samples: float | str
    contamination: float | str
    max_features: float

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: float | str = "auto",
        contamination: float | str = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _plan_fit(self) -> IsolationArguments:
        given = self._check_arguments()
        asked_rows = given.pop("max_samples")
        arguments = self._record_arguments(given | {"splitter": "random", "max_features": 1})
        return IsolationArguments(**vars(arguments), asked_rows=asked_rows)

    def _make_task(self) -> Isolation:
        max_features = int(self.max_features) if isinstance(self.max_features, Integral) else float(self.max_features)
        return Isolation(max_features=max_features, offset_is_fitted=not isinstance(self.contamination, str))

    def _adopt(self, fitted: Fitted) -> None:
        super()._adopt(replace(fitted, schema=fitted.schema.marking_unseen()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = False
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:  # type: ignore[override]
        """Grow the trees. If that fails or is interrupted, an earlier fit stays as it was.

        `X` is an array, a sparse matrix or a table. `y` is ignored. `sample_weight` sets each row's chance of being
        drawn, and its part in `contamination`.
        """
        arguments, n_rows = self._plan_fit(), count_rows(X)
        warn_if_misaligned(X, sample_weight=sample_weight)
        weights = read_weights(sample_weight, n_rows)
        arguments = arguments.for_rows(arguments.task, n_rows if weights is None else int(np.count_nonzero(weights)))
        fitted = fit_forest(arguments, X, None, weights, self._earlier_fit())
        if not isinstance(self.contamination, str):
            scores = self._predict(replace(fitted, schema=fitted.schema.marking_unseen()), X)
            method: Any = "linear" if weights is None else "inverted_cdf"
            offset = float(np.quantile(scores, self.contamination, method=method, weights=weights))
            fitted = replace(fitted, task=replace(_task_of(fitted), offset=offset, offset_is_fitted=True))
        self._adopt(fitted)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> NDArray[np.int64]:
        """Fit, and return `predict` of the same rows."""
        return self.fit(X, y, sample_weight).predict(X)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Return each row's score. The lower it is, the more unusual is the row."""
        scores: NDArray[np.float64] = self._predict(self._fitted, X)
        return scores

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return `score_samples` less `offset_`, which is negative for an outlier."""
        fitted = self._fitted
        margins: NDArray[np.float64] = self._predict(fitted, X) - _task_of(fitted).offset
        return margins

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Return -1 for each outlier, and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        return _task_of(self._fitted).offset

    @property
    def max_samples_(self) -> int:
        """The number of rows that `max_samples` came to."""
        return _task_of(self._fitted).max_samples

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """For each tree, the features that it could split on. A member still takes all columns of X."""
        fitted = self._fitted
        return [_task_of(fitted).draw_features(fitted.schema.n_features, seed) for seed in fitted.seeds]

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        raise AttributeError("Random splits have no feature_importances_. Use treeforge.explain.shap_values.")


def _task_of(fitted: Fitted) -> Isolation:
    assert isinstance(fitted.task, Isolation)
    return fitted.task
