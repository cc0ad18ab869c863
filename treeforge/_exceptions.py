"""The exceptions and the warning of our own. Other bad input is a plain ValueError or TypeError."""

import inspect
import sys
import warnings
from functools import cache
from typing import Any, Self

_NOT_THE_USER = frozenset({"treeforge", "sklearn", "joblib", "contextlib", "functools"})
_LONGEST_QUOTE = 60


class DataWarning(UserWarning):
    """The data can be used, but may not mean what it was taken to mean. Filter this, or make it an error."""


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`. Where scikit-learn is loaded, this is its `NotFittedError` too."""

    def __new__(cls, *args: object) -> Self:
        theirs = sys.modules.get("sklearn.exceptions")
        return super().__new__(_joined_with(theirs.NotFittedError) if theirs and cls is NotFittedError else cls, *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return NotFittedError, self.args


class SparseCategoriesError(ValueError, NotImplementedError):
    """Programs written for scikit-learn catch this case as a `NotImplementedError`."""


class NotAColumnError(ValueError, TypeError):
    """Targets or weights that are sparse or of no usable shape. scikit-learn raises now one, now the other."""


def warn_about_data(message: str) -> None:
    """Issue a `DataWarning` at the user's own line, even if that calls a pipeline or a search."""
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_USER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def quote(cell: object) -> str:
    """A cell as a message shows it."""
    shown = repr(str(cell)) if isinstance(cell, str) else str(cell)
    return shown if len(shown) <= _LONGEST_QUOTE else f"{shown[:_LONGEST_QUOTE]}..."


@cache
def _joined_with(other: type) -> Any:
    return type("NotFittedError", (NotFittedError, other), {"__module__": "treeforge"})
