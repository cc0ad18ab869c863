"""From a model file to an estimator."""

from pathlib import Path
from typing import Any

from treeforge._checks import reading
from treeforge._estimators import causal, forests, isolation, survival, trees
from treeforge._estimators.base import Model
from treeforge._storage.archive import FilePath, read_file

_ESTIMATORS: dict[str, type[Model]] = {
    "DecisionTreeClassifier": trees.DecisionTreeClassifier,
    "DecisionTreeRegressor": trees.DecisionTreeRegressor,
    "ExtraTreeClassifier": trees.ExtraTreeClassifier,
    "ExtraTreeRegressor": trees.ExtraTreeRegressor,
    "RandomForestClassifier": forests.RandomForestClassifier,
    "RandomForestRegressor": forests.RandomForestRegressor,
    "ExtraTreesClassifier": forests.ExtraTreesClassifier,
    "ExtraTreesRegressor": forests.ExtraTreesRegressor,
    "SurvivalTree": survival.SurvivalTree,
    "RandomSurvivalForest": survival.RandomSurvivalForest,
    "ExtraSurvivalTrees": survival.ExtraSurvivalTrees,
    "IsolationForest": isolation.IsolationForest,
    "CausalForest": causal.CausalForest,
}


def load(path: FilePath) -> Any:
    """Return the estimator that `save` wrote to this file.

    No code in the file is run, and nothing in it is trusted. A file that is cut short, altered, of another kind or of
    a newer format is a ValueError.
    """
    path = Path(path)
    with reading(repr(str(path))):
        version, stored = read_file(path)
        model = _ESTIMATORS[stored["estimator"]](**stored["arguments"])
        model._restore(stored["fitted"], version)
        for name, value in stored["arguments"].items():
            model._check(name, value)
    return model
