"""From a model file to an estimator."""

from pathlib import Path
from typing import Any

from treeforge._estimator.arguments import check_argument
from treeforge._estimator.model import Model
from treeforge._forest import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from treeforge._storage.archive import FilePath, read_file
from treeforge._storage.checks import reading
from treeforge._tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

_ESTIMATORS: dict[str, type[Model]] = {
    kind.__name__: kind
    for pair in (
        (DecisionTreeClassifier, DecisionTreeRegressor),
        (ExtraTreeClassifier, ExtraTreeRegressor),
        (RandomForestClassifier, RandomForestRegressor),
        (ExtraTreesClassifier, ExtraTreesRegressor),
    )
    for kind in pair
}


def load(path: FilePath) -> Any:
    """Return the estimator that `save` wrote to this file.

    No code in the file is run, and nothing in it is trusted. A file that is cut short, altered, of another kind or of
    a newer format is a ValueError.
    """
    path = Path(path)
    with reading(repr(str(path))):
        stored = read_file(path)
        model = _ESTIMATORS[stored["estimator"]](**stored["arguments"])
        model._restore(stored["fitted"])
        for name, value in stored["arguments"].items():
            check_argument(name, value, model._rules)
    return model
