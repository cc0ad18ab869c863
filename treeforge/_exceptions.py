"""The exceptions of our own. Other bad input is a plain ValueError or TypeError."""

import sys
from functools import cache
from typing import Any, Self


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


@cache
def _joined_with(other: type) -> Any:
    return type("NotFittedError", (NotFittedError, other), {"__module__": "treeforge"})
