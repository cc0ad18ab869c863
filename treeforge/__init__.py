"""Exact decision trees and random forests."""

import importlib as _importlib
import typing as _typing

try:
    from treeforge._kernels.simd.dispatch import IN_USE as _IN_USE  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"treeforge's kernels are not built for this Python in {__path__[0]}. In a checkout, run "
        "`python setup.py build_ext --inplace`. To use an installed copy, start Python in another folder."
    ) from error

from treeforge._estimators.causal import CausalForest
from treeforge._estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from treeforge._estimators.imputer import ForestImputer
from treeforge._estimators.isolation import IsolationForest
from treeforge._estimators.loading import load
from treeforge._estimators.merging import merge
from treeforge._estimators.survival import ExtraSurvivalTrees, RandomSurvivalForest, SurvivalTree
from treeforge._estimators.trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from treeforge._exceptions import DataWarning, NotFittedError
from treeforge._measures import entropy, gini, information_gain
from treeforge._versions import __version__ as __version__
from treeforge._versions import show_versions

__all__ = [
    "CausalForest",
    "DataWarning",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraSurvivalTrees",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestImputer",
    "IsolationForest",
    "NotFittedError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "SurvivalTree",
    "entropy",
    "export_graphviz",
    "export_text",
    "gini",
    "information_gain",
    "load",
    "merge",
    "plot_tree",
    "show_versions",
]

# Pickles and tracebacks then use the public names, which outlive any move of the code.
for _name in globals().keys() & __all__:
    globals()[_name].__module__ = __name__

# What neither fit nor predict needs is imported when it is first asked for.
_SUBPACKAGES = ("convert", "dask", "explain")
_PICTURES = {"export_graphviz": "graphviz", "export_text": "text", "plot_tree": "plot"}

if _typing.TYPE_CHECKING:
    from treeforge import convert as convert
    from treeforge import dask as dask
    from treeforge import explain as explain
    from treeforge._export.graphviz import export_graphviz
    from treeforge._export.plot import plot_tree
    from treeforge._export.text import export_text
else:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return _importlib.import_module(f"treeforge.{name}")
        if name not in _PICTURES:
            raise AttributeError(f"module 'treeforge' has no attribute {name!r}")
        function = getattr(_importlib.import_module(f"treeforge._export.{_PICTURES[name]}"), name)
        function.__module__ = __name__
        return function

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBPACKAGES, *_PICTURES})
