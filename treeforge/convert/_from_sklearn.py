"""A scikit-learn tree or forest as a treeforge one."""

from copy import deepcopy
from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import column_of_array
from treeforge._data.schema import Feature, Schema, learn_feature
from treeforge._estimators.base import Model, with_fit
from treeforge._exceptions import NotFittedError
from treeforge._model.fitted import Fitted, TreeArguments
from treeforge._model.task import Task
from treeforge._tasks.classification import Classification
from treeforge._tasks.regression import Regression
from treeforge.convert._counterparts import pair_classes, shared_arguments
from treeforge.convert._sklearn_nodes import read_nodes


def from_sklearn(model: Any) -> Any:
    """Return a fitted scikit-learn tree or forest as the treeforge estimator of the same name.

    Every row reaches the same leaves, also a float64 row next to a threshold. The rows that each tree drew and the
    out-of-bag results are not carried over.
    """
    kind = _find_class(model)
    members = getattr(model, "estimators_", [model])
    if not len(members) or not hasattr(members[0], "tree_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    converted = kind(**deepcopy(shared_arguments(model, kind)))
    task, (schema, level_numbers), trees = _read_task(model), _read_schema(model), []
    for index, member in enumerate(members):
        if not isinstance(member.criterion, str):
            raise ValueError(f"from_sklearn cannot convert the custom criterion {type(member.criterion).__name__}.")
        shape = (member.tree_.n_features, *member.tree_.n_classes)
        if shape != (schema.n_features, *task.widths):
            raise ValueError(f"estimators_[{index}] differs from the forest in its features, outputs or classes.")
        trees.append(read_nodes(member, task, level_numbers))

    seeds = tuple(int(member.random_state) if isinstance(member.random_state, Integral) else 0 for member in members)
    given: dict[str, Any] = {field.name: getattr(members[0], field.name, None) for field in fields(TreeArguments)}
    return with_fit(converted, Fitted(task, schema, tuple(trees), seeds, TreeArguments(**deepcopy(given))))


def _read_task(model: Any) -> Task:
    if not hasattr(model, "classes_"):
        return Regression(n_values=int(model.n_outputs_))
    return Classification(tuple(map(np.array, model.classes_ if model.n_outputs_ > 1 else [model.classes_])))


def _find_class(model: Any) -> type[Model]:
    ours_of = {theirs: ours for ours, theirs in pair_classes("from_sklearn").items()}
    kind = type(model)
    base = next((base for base in kind.__mro__ if base in ours_of), None)
    if base is None:
        raise TypeError(
            f"from_sklearn takes a decision tree, a random forest or extra trees of scikit-learn, not a "
            f"{kind.__module__}.{kind.__name__}. From a pipeline or a search, pass the fitted estimator inside it."
        )
    for method in ("predict", "predict_proba"):
        if getattr(kind, method, None) is not getattr(base, method, None):
            raise TypeError(f"from_sklearn cannot convert a {kind.__name__}, which has a {method} method of its own.")
    return ours_of[base]


def _read_schema(model: Any) -> tuple[Schema, dict[int, NDArray[np.int32]]]:
    """Also, for each categorical feature, treeforge's number for each of scikit-learn's categories."""
    names = tuple(map(str, model.feature_names_in_)) if hasattr(model, "feature_names_in_") else None
    schema = Schema(int(model.n_features_in_), names, names is not None, {})
    level_numbers: dict[int, NDArray[np.int32]] = {}
    if getattr(model, "is_categorical_", None) is None:
        return schema, level_numbers
    encoder = model._categorical_encoder  # a forest's member has none, and takes the categories' numbers
    for index, position in enumerate(np.flatnonzero(model.is_categorical_).tolist()):
        name, count = schema.describe(position), model._categorical_counts[position]
        categories = np.arange(count) if encoder is None else encoder.categories_[index][:count]
        if not count:
            schema.encoded[position] = Feature("empty")
            continue
        schema.encoded[position], numbers = learn_feature(column_of_array(categories, name), True, None)
        if np.isnan(numbers).any():
            raise ValueError(
                f"from_sklearn cannot convert {name}: it has the category {categories[np.isnan(numbers)][0]!r}, "
                "which to treeforge is a missing value. Replace that with NaN or a word, and fit again."
            )
        level_numbers[position] = numbers.astype(np.int32)
    return schema, level_numbers
