"""Trees and forests for the time to an event, with scikit-survival's arguments and methods."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.frames import warn_if_misaligned
from treeforge._data.outcomes import read_outcomes
from treeforge._data.tables import read_table
from treeforge._data.targets import read_weights
from treeforge._estimators.base import Model
from treeforge._estimators.base_forest import Forest
from treeforge._estimators.base_tree import SingleTree
from treeforge._estimators.docstrings import documented
from treeforge._model.curves import CurveForest
from treeforge._model.fitted import Fitted
from treeforge._model.step_function import StepFunction, read_times
from treeforge._parallel import count_threads
from treeforge._tasks.survival import Survival
from treeforge._training.settings import Metric, RandomSource


class NoImportancesError(AttributeError, NotImplementedError):
    """`hasattr` expects the first, and programs written for scikit-survival the second."""


class SurvivalModel(Model):
    _task_type = Survival
    _argument_docs = """
    oob_score : bool or callable
        Predict each training row's risk with the trees that did not draw it, and keep the concordance index as
        `oob_score_`.
    low_memory : bool
        Keep only each leaf's risk, and no curves.
    """

    criterion = "logrank"
    low_memory: bool

    def _make_task(self) -> Survival:
        return Survival(low_memory=bool(self.low_memory))

    @property
    def unique_times_(self) -> NDArray[np.float64]:
        """The distinct times in the training data, ascending, whether of events or of censoring."""
        return _task_of(self._fitted).times.copy()

    @property
    def is_event_time_(self) -> NDArray[np.bool_]:
        """For each of `unique_times_`, whether an event happened then."""
        return _task_of(self._fitted).is_event_time

    @property
    def feature_importances_(self) -> NoReturn:
        """Not available, as a survival tree has no impurity."""
        raise NoImportancesError(
            "feature_importances_ does not apply to a model for survival, which has no impurity. Use "
            "treeforge.explain.oob_importance or shap_values."
        )

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each row's risk: its cumulative hazard, summed over the distinct times of the training events."""
        risk: NDArray[np.float64] = self._predict(self._fitted, X)
        return risk

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return Harrell's concordance index: how often, of two rows, the one with the higher risk fails first."""
        task, risk = self._fitted.task, self.predict(X)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        index = task.score(read_outcomes(y, len(risk)), risk[:, None], read_weights(sample_weight, len(risk)))
        if np.isnan(index):
            raise ValueError(
                "y has no comparable pair: the concordance index needs an event that another row outlasts."
            )
        return index

    def _predict_curves(self, X: Any, survival: bool, return_array: bool, times: ArrayLike | None) -> NDArray[Any]:
        fitted, n_jobs = self._fitted, self._n_jobs
        task, predictor = _task_of(fitted), fitted.predictor(n_jobs)
        if task.low_memory:
            raise NotImplementedError("The model keeps no curves, since it was fitted with low_memory=True.")
        forest = fitted.derived.get("curves", lambda: CurveForest(fitted.trees, task.event_times, predictor))

        def predict(ascending: NDArray[np.float64]) -> NDArray[np.float64]:
            return forest.predict(read_table(X, fitted.schema), ascending, survival, count_threads(n_jobs))

        if times is not None:
            distinct, columns = np.unique(read_times(times, task.times[-1]), return_inverse=True)
            return predict(distinct).take(columns.reshape(np.shape(times)), axis=1)
        curves, x = predict(task.times), task.times.copy()
        return curves if return_array else np.fromiter((StepFunction(x, y, float(survival)) for y in curves), object)


@documented
class SurvivalTree(SingleTree, SurvivalModel):
    """An exact tree for times to an event, some of which are censored. Each split maximises the log-rank statistic.

    `y` is a table with the columns "event" and "time", or a structured array of the event and then the time.

    Examples
    --------
    >>> y = {"event": [1, 1, 1, 1, 0, 0], "time": [1, 2, 3, 7, 8, 9]}
    >>> tree = SurvivalTree().fit([[80], [75], [70], [40], [35], [30]], y)
    >>> tree.predict_survival_function([[78], [32]], times=[2, 8]).round(2).tolist()
    [[0.33, 0.0], [1.0, 0.67]]
    """

    def __init__(
        self,
        *,
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 3,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        low_memory: bool = False,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Return each row's risk: its cumulative hazard, summed over the distinct times of the training events."""
        return super().predict(X)

    def predict_survival_function(
        self, X: Any, check_input: bool = True, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the Kaplan-Meier curve of each row's leaf: the chance of no event up to and including a time.

        The result is an array of step functions or, with `return_array`, of their values at `unique_times_`. With
        `times`, it is their values at just those, of shape (rows, times).
        """
        return self._predict_curves(X, True, return_array, times)

    def predict_cumulative_hazard_function(
        self, X: Any, check_input: bool = True, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the Nelson-Aalen curve of each row's leaf, in the forms of `predict_survival_function`."""
        return self._predict_curves(X, False, return_array, times)


class SurvivalForest(Forest, SurvivalModel):
    _member_class = SurvivalTree

    def _make_member(self, fitted: Fitted, **more: Any) -> SingleTree:
        return super()._make_member(fitted, low_memory=_task_of(fitted).low_memory, **more)

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return each row's chance of no event up to and including a time: the mean of its leaves' Kaplan-Meier curves.

        The result is an array of step functions or, with `return_array`, of their values at `unique_times_`. With
        `times`, it is their values at just those, of shape (rows, times).
        """
        return self._predict_curves(X, True, return_array, times)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the mean of the Nelson-Aalen curves of each row's leaves, in the forms of the survival function."""
        return self._predict_curves(X, False, return_array, times)

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Each training row's out-of-bag risk; NaN for a row in every bag."""
        return self._out_of_bag(self._fitted, "oob_prediction_").prediction[:, 0]


@documented
class RandomSurvivalForest(SurvivalForest):
    """Exact survival trees, each grown on a random draw of the rows, whose curves are averaged.

    `y` is a table with the columns "event" and "time", or a structured array of the event and then the time.

    Examples
    --------
    >>> X, y = [[age] for age in range(40, 80)], {"event": [True] * 40, "time": range(40, 0, -1)}
    >>> forest = RandomSurvivalForest(random_state=0).fit(X, y)
    >>> forest.predict_survival_function([[45], [75]], times=20).tolist()
    [1.0, 0.0]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 3,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        max_samples: float | None = None,
        low_memory: bool = False,
        categorical_features: ArrayLike | None = None,
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())


@documented
class ExtraSurvivalTrees(SurvivalForest):
    """A forest of survival trees with random thresholds. It takes the same `y` as `RandomSurvivalForest`.

    Examples
    --------
    >>> X, y = [[age] for age in range(40, 80)], {"event": [True] * 40, "time": range(40, 0, -1)}
    >>> ExtraSurvivalTrees(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    _fixed_arguments = {"splitter": "random"}  # noqa: RUF012

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 3,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        max_samples: float | None = None,
        low_memory: bool = False,
        categorical_features: ArrayLike | None = None,
        sampling: str | None = None,
    ) -> None:
        self._keep_arguments(locals())


def _task_of(fitted: Fitted) -> Survival:
    assert isinstance(fitted.task, Survival)
    return fitted.task
