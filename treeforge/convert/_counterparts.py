"""The eight estimators, each of which has a namesake in scikit-learn."""

from typing import Any

from treeforge._estimators.base import Model
from treeforge._estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from treeforge._estimators.trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from treeforge._extras import require

_BY_MODULE: dict[str, tuple[type[Model], ...]] = {
    "sklearn.tree": (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor),
    "sklearn.ensemble": (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor),
}


def pair_classes(converter: str) -> dict[type[Model], Any]:
    """scikit-learn's class for each of treeforge's."""
    return {
        ours: getattr(require(module, converter, "scikit-learn"), ours.__name__)
        for module, classes in _BY_MODULE.items()
        for ours in classes
    }


def shared_arguments(source: Any, target_class: Any) -> dict[str, Any]:
    """The arguments of `source` that the other class has too."""
    return {name: getattr(source, name) for name in target_class().get_params() if hasattr(source, name)}
