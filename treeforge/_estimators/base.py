"""What every tree and forest has, and the functions through which other packages reach its fitted state."""

import copy
import copyreg
import html
import sys
import warnings
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import reading, require
from treeforge._data.tables import read_table
from treeforge._estimators.arguments import RULES, Rules, check_argument, words
from treeforge._estimators.features import FeatureInfo, features_as_html, list_features
from treeforge._estimators.protocol import WeightedEstimator, argument_defaults
from treeforge._exceptions import NotFittedError
from treeforge._model.fitted import Fitted, TreeArguments
from treeforge._model.task import Task
from treeforge._model.view import TreeView
from treeforge._storage.archive import FilePath, write_file
from treeforge._storage.state import describe_fitted, reduce_tree, restore_fitted
from treeforge._storage.versions import VERSION, check_version
from treeforge._training.settings import Arguments

copyreg.pickle(TreeView, reduce_tree)

AnyModel = TypeVar("AnyModel", bound="Model")

_FITTED_ATTRIBUTES = ("_state", "_members")  # stored as plain data instead


class Model(WeightedEstimator):
    """All fitted attributes are views of `_fitted`, which a fit replaces in one step when it has succeeded.

    Another thread may do that at any time, so a method reads it once.
    """

    _task_type: ClassVar[type[Task]]
    _is_forest: ClassVar[bool] = False
    _rules: ClassVar[Rules] = RULES
    _fixed_arguments: ClassVar[Mapping[str, Any]] = {}  # of its trees, where it takes no argument for them
    _state: Fitted | None = None
    n_jobs: int | None  # of a forest

    # Arguments

    def _check(self, name: str, value: Any) -> Any:
        if name != "criterion":
            return check_argument(name, value, self._rules[name])
        names = (name for each in self._task_type.criteria for name in (each.name, *each.aliases))
        return check_argument(name, value, words(*names))

    def _make_task(self) -> Task:
        """The task, with those of the checked arguments that belong to it."""
        return self._task_type()

    def _plan_fit(self) -> Arguments:
        return self._record_arguments(self._check_arguments())

    def _check_arguments(self) -> dict[str, Any]:
        return {name: self._check(name, getattr(self, name)) for name in argument_defaults(_public_class(self))}

    def _record_arguments(self, given: Mapping[str, Any]) -> Arguments:
        given = {"criterion": self._task_type.criteria[0].name, **self._fixed_arguments, **given}

        def pick(record: Any) -> dict[str, Any]:
            return {field.name: given[field.name] for field in fields(record) if field.name in given}

        tree = TreeArguments(**{name: copy.copy(value) for name, value in pick(TreeArguments).items()})
        return Arguments(self._make_task(), tree, self._is_forest, **pick(Arguments))

    @property
    def _n_jobs(self) -> int | None:
        n_jobs: int | None = self._check("n_jobs", self.n_jobs) if self._is_forest else 1
        return n_jobs

    # The fitted state

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def _predicting(self) -> Fitted:
        """The fitted state, with the arguments that take effect without a fit."""
        return self._fitted

    def _adopt(self, fitted: Fitted) -> None:
        self._state = fitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._fitted.schema.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns seen in `fit`, if they had names."""
        names = self._fitted.schema.names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a table whose columns have text names.")
        return names

    @property
    def features_(self) -> list[FeatureInfo]:
        """What the model made of each column: its `name`, `kind` and `levels`, and whether these are `ordered`."""
        return list_features(self._fitted.schema)

    def _repr_html_(self) -> str | None:
        """A notebook shows the features below the arguments."""
        diagram = super()._repr_html_()
        if self._state is None or (diagram is None and "sklearn" in sys.modules):  # which was told to show text
            return diagram
        return (diagram or f"<pre>{html.escape(repr(self))}</pre>") + features_as_html(self.features_)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """For each feature, whether it is categorical. None if no feature is."""
        mask = np.array([levels is not None for levels in self._fitted.schema.levels or ()], dtype=bool)
        return mask if mask.any() else None

    @property
    def n_outputs_(self) -> int:
        """The number of columns of `y`."""
        return self._fitted.task.n_outputs

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the decrease in impurity, averaged over the trees. All zero if nothing was gained."""
        fitted = self._fitted
        shares = np.zeros(fitted.schema.n_features)
        for index in range(len(fitted.trees)):
            shares += fitted.view(index).compute_feature_importances()
        return shares / shares.sum() if len(fitted.trees) > 1 and shares.any() else shares

    # Predicting

    def _predict(self, fitted: Fitted, X: Any) -> Any:
        """The task's predictions, as users get them."""
        n_jobs, task = self._n_jobs, fitted.task
        return task.arrange(task.finish(fitted.predictor(n_jobs).predict(read_table(X, fitted.schema), n_jobs)))

    def _apply(self, X: Any) -> NDArray[np.intp]:
        fitted, n_jobs = self._predicting, self._n_jobs
        return fitted.predictor(n_jobs).apply(read_table(X, fitted.schema), n_jobs)

    def _trace_paths(self, X: Any) -> tuple[Any, NDArray[Any]]:
        fitted, n_jobs = self._predicting, self._n_jobs
        return fitted.predictor(n_jobs).trace_paths(read_table(X, fitted.schema), n_jobs)

    # Storing

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file without a pickle in it, for `treeforge.load`.

        If that fails, an earlier file stays as it was. A warning names anything that only a pickle can hold: a
        function as `oob_score`, a generator as `random_state`, and attributes of your own.
        """
        fitted, kind = self._fitted, type(self)
        if kind is not _public_class(self):
            raise TypeError(f"A model file holds no code, so it cannot hold the subclass {kind.__name__}. Pickle it.")
        arguments = {name: self._check(name, value) for name, value in self.get_params().items()}
        left_out = [f"the attribute {name}" for name in self._attributes() if name not in arguments]
        if callable(arguments.get("oob_score")):
            arguments["oob_score"] = True
            left_out.append("the function in oob_score (saved as True)")
        if isinstance(arguments["random_state"], np.random.RandomState | np.random.Generator):
            arguments["random_state"] = None
            left_out.append("the generator in random_state (saved as None)")
        if left_out:
            warnings.warn(
                f"A model file keeps the whole fit, but not {' or '.join(left_out)}. A pickle does.", stacklevel=2
            )
        write_file(path, {"estimator": kind.__name__, "arguments": arguments, "fitted": describe_fitted(fitted)})

    def __getstate__(self) -> dict[str, Any]:
        fitted = None if self._state is None else describe_fitted(self._fitted)
        return self._attributes() | {"_treeforge": {"version": VERSION, "fitted": fitted}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with reading(f"the pickled {type(self).__name__}"):
            attributes = {name: value for name, value in state.items() if name not in _FITTED_ATTRIBUTES}
            stored = attributes.pop("_treeforge")
            version = check_version(stored["version"])
            if stored["fitted"] is not None:
                self._restore(stored["fitted"], version)
        defaults = vars(_public_class(self)())  # for arguments that are newer than the pickle
        vars(self).update(defaults | attributes)

    def _restore(self, stored: Any, version: int) -> None:
        fitted = restore_fitted(stored, version)
        require(isinstance(fitted.task, self._task_type), f"a {type(self).__name__} is no model for {fitted.task.name}")
        require(self._is_forest or len(fitted.trees) == 1, "a single tree has several trees")
        for name, value in vars(fitted.tree_arguments).items():
            self._check(name, value)
        self._state = fitted

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _FITTED_ATTRIBUTES}


def fitted_of(model: Any, function: str) -> Fitted:
    """The state that the model predicts with, or a refusal in the name of the `function` that needs it."""
    if not isinstance(model, Model):
        raise TypeError(
            f"{function} takes a fitted treeforge tree or forest, not a {type(model).__module__}."
            f"{type(model).__name__}. treeforge.convert.from_sklearn converts scikit-learn's."
        )
    fitted = model._predicting
    fitted.task.require(function)
    return fitted


def is_forest(model: Any) -> bool:
    return isinstance(model, Model) and model._is_forest


def n_jobs_of(model: Model) -> int | None:
    return model._n_jobs


def plan_fit(model: Model) -> Arguments:
    """The model's arguments, checked."""
    return model._plan_fit()


def with_fit(model: AnyModel, fitted: Fitted) -> AnyModel:
    """Give the model a state that was fitted elsewhere, and return it."""
    model._adopt(fitted)
    return model


def _public_class(model: Model) -> type:
    return next(base for base in type(model).__mro__ if base.__module__ == "treeforge")
