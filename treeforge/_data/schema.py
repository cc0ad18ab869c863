"""What a model remembers of its training table, to read later tables in the same way."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import object_array
from treeforge._data.kinds import Kind
from treeforge._data.levels import index_levels


@dataclass(frozen=True, eq=False)
class Feature:
    """How a column becomes numbers.

    With levels, a value becomes its position among them. Without, dates and times become seconds (since 1970 or
    since midnight), and an "empty" column, which had no values at fit, is all gaps whatever it holds.
    """

    kind: Kind
    levels: NDArray[Any] | None = None
    ordered: bool = False  # the levels are split at a threshold, not into two sets

    @cached_property
    def index(self) -> dict[Any, int]:
        return {} if self.levels is None else index_levels(self.levels)


NUMBER = Feature("number")
BOOLEAN = Feature("number")  # read as any number is; a schema only notes its position, in `booleans`


@dataclass(frozen=True, eq=False)
class Schema:
    n_features: int
    columns: tuple[str, ...] | None = None  # a data frame's labels, as text
    has_names: bool = False  # whether every label was text to begin with
    encoded: dict[int, Feature] = field(default_factory=dict)  # the features that are not plain numbers
    booleans: frozenset[int] = frozenset()  # the plain numbers that were True and False at fit, to show them so

    @cached_property
    def names(self) -> NDArray[np.object_] | None:
        """`feature_names_in_`."""
        return object_array(list(self.columns)) if self.columns and self.has_names else None

    @cached_property
    def levels(self) -> tuple[NDArray[Any] | None, ...] | None:
        """The levels of each categorical feature and None for each other, or just None if none is categorical."""
        found = {
            at: feature.levels
            for at, feature in self.encoded.items()
            if feature.levels is not None and not feature.ordered
        }
        return tuple(map(found.get, range(self.n_features))) if found else None

    @cached_property
    def n_levels(self) -> NDArray[np.int32] | None:
        """The lengths of `levels`, with zero for None."""
        if self.levels is None:
            return None
        return np.array([0 if levels is None else len(levels) for levels in self.levels], np.int32)
