"""What every way of drawing rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import floats, require, whole_number
from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.table.layout import MAX_ROWS

RowWeights: TypeAlias = NDArray[np.int32] | NDArray[np.float64]  # for every row; whole weights grow trees faster

MAX_WHOLE_TOTAL = 2**30  # up to here, whole weights are summed in 32 bits


class Bag(NamedTuple):
    """The weight of each row in one tree. A row that has none in either part is out of bag."""

    splitting: RowWeights  # in choosing the splits
    filling: RowWeights  # in filling the leaves


@dataclass(frozen=True, eq=False)
class Sampler(StaysAligned, ABC):
    """Draws a tree's rows from its seed alone, so that a model keeps its sampler in place of its bags."""

    name: ClassVar[str]  # in a model file
    leaves_rows_out: ClassVar[bool] = True

    n_rows: int
    weights: NDArray[np.float64] | None = None  # class weights included

    @abstractmethod
    def draw(self, seed: int) -> Bag: ...

    def start_drawing(self) -> Callable[[int], Bag]:
        """One thread's `draw`, whose every bag may overwrite the last."""
        return self.draw

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """The rows in the bag, as `estimators_samples_` gives them."""
        return np.flatnonzero(self.mark_bag(seed)).astype(np.int32)

    def mark_bag(self, seed: int) -> NDArray[np.bool_]:
        """Whether each row is in the bag."""
        splitting, filling = self.draw(seed)
        return splitting > 0 if filling is splitting else (splitting > 0) | (filling > 0)

    @property
    def has_weight(self) -> NDArray[np.bool_]:
        return np.ones(self.n_rows, np.bool_) if self.weights is None else self.weights > 0

    @property
    def n_weighted_rows(self) -> int:
        """A fraction of the rows is a fraction of these: the rows of positive weight."""
        return self.n_rows if self.weights is None else int(np.count_nonzero(self.weights))

    def draws_like(self, other: "Sampler") -> bool:
        return self is other or (
            type(self) is type(other)
            and all(np.array_equal(getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        )

    def describe(self) -> dict[str, Any]:
        """As plain data, for a model file."""
        return {"name": self.name, "n_rows": self.n_rows, "weights": self.weights}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        """From what `describe` gave, which must not be trusted."""
        return cls(*cls.restore_rows(stored))

    @staticmethod
    def restore_rows(stored: Any) -> tuple[int, NDArray[np.float64] | None]:
        n_rows, weights = whole_number(stored["n_rows"], 1, MAX_ROWS, "the number of rows"), stored["weights"]
        if weights is not None:
            weights = floats(weights, (n_rows,), "the rows' weights")
            require(weights.min() >= 0 and 0 < weights.max() < np.inf, "the rows' weights are out of range")
        return n_rows, weights


def as_row_weights(weights: RowWeights) -> RowWeights:
    """In the type that a tree grows fastest from."""
    is_whole = weights.dtype.kind == "i" or (weights[0] % 1 == 0 and np.array_equal(weights, np.floor(weights)))
    if is_whole and weights.sum(dtype=np.float64) <= MAX_WHOLE_TOTAL:
        return weights.astype(np.int32, copy=False)
    return np.ascontiguousarray(weights, np.float64)
