"""Finding outliers (Liu, Ting and Zhou, 2008). A leaf votes with its path length, which is short for an unusual row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require, whole_number
from treeforge._kernels.sampling import subsample
from treeforge._kernels.table.layout import MAX_FEATURES, MAX_ROWS, Targets
from treeforge._model.task import Floats, MismatchError
from treeforge._tasks.regression import Regression

_STEP = 2.0**-32  # path lengths are multiples of it, so that their sums are exact


@dataclass(frozen=True, eq=False)
class Isolation(Regression):
    """Its trees are extra trees that draw one feature for each split, so the targets need only be distinct."""

    name = "isolation"
    prediction_name, vote_name = "score", "path length"
    unsupported = frozenset({"feature_importances_", "oob_curve", "oob_importance", "to_sklearn"})

    max_samples: int = 1  # the rows that a tree draws
    max_features: float = 1.0  # the features that it may split on: a count or a share
    offset: float = -0.5  # a lower score is that of an outlier
    offset_is_fitted: bool = False

    def require(self, feature: str) -> None:
        super().require(feature)
        if self.offset_is_fitted and feature in ("merge", "treeforge.dask.fit"):
            raise ValueError(
                f"{feature} cannot go together with a number as contamination, which needs the scores of all training "
                "rows. Use contamination='auto', and take a quantile of score_samples afterwards."
            )

    def read_targets(self, y: Any, n_rows: int) -> tuple[Self, Targets]:
        return self, np.empty((n_rows, 0))

    def draw_features(self, n_features: int, seed: int) -> NDArray[np.intp]:
        """Those of one tree, ascending."""
        count = self.max_features if isinstance(self.max_features, int) else max(1, int(self.max_features * n_features))
        if count > n_features:
            raise ValueError(f"max_features={count} is more than the {n_features} features of X.")
        if count == n_features:
            return np.arange(n_features)
        return np.sort(subsample.draw(n_features, count, 2**32 + seed)).astype(np.intp)

    def finish(self, means: Floats) -> Floats:
        """The scores of `score_samples`, from -1 for an outlier to 0."""
        usual = average_path_length(np.array(self.max_samples))
        return -_halve(means / usual if usual else np.ones_like(means))

    def finish_in_onnx(self, add: Callable[..., str], means: str) -> dict[str, tuple[str, type]]:
        usual = float(average_path_length(np.array(self.max_samples)))
        ratio = add("Div", means, usual) if usual else add("Pow", means, 0.0)
        score = add("Neg", add("Pow", 0.5, ratio))
        return {"label": (add("Where", add("Less", score, self.offset), -1, 1), np.int64), "score": (score, np.float64)}

    def check_alike(self, other: Self) -> None:
        if type(other) is not Regression or other.n_values != 1:  # as its members are
            super().check_alike(other)
            if other.max_samples != self.max_samples:
                raise MismatchError(f"rows that each tree draws: {other.max_samples}, not {self.max_samples}")
            if repr(other.max_features) != repr(self.max_features):  # 1 is not 1.0
                raise MismatchError(f"max_features: {other.max_features}, not {self.max_features}")

    def for_member(self) -> Any:
        """A member is a regressor that predicts path lengths."""
        return Regression()

    def describe(self) -> dict[str, Any]:
        return {
            "max_samples": self.max_samples,
            "max_features": self.max_features,
            "offset": self.offset if self.offset_is_fitted else None,
        }

    @classmethod
    def restore(cls, stored: Any) -> Self:
        max_features = stored["max_features"]
        require(type(max_features) in (int, float) and 0 < max_features <= MAX_FEATURES, "max_features is out of range")
        task = cls(
            max_samples=whole_number(stored["max_samples"], 1, MAX_ROWS, "max_samples"), max_features=max_features
        )
        if (offset := stored["offset"]) is None:
            return task
        require(type(offset) is float and -1 <= offset <= 0, "the offset is not a number from -1 to 0")
        return replace(task, offset=offset, offset_is_fitted=True)


def average_path_length(n_rows: NDArray[np.integer]) -> Floats:
    """The splits that it takes, on average, to isolate one of so many rows."""
    others = np.maximum(n_rows - 1, 1)
    lengths = np.where(n_rows > 2, 2 * (np.log(others) + np.euler_gamma) - 2 * others / (others + 1), n_rows - 1)
    rounded: Floats = np.rint(lengths / _STEP) * _STEP
    return rounded


def _halve(times: Floats) -> Floats:
    """2 ** -times, by a series, since the last bit of numpy's power differs between processors."""
    whole = np.rint(times.clip(-2000, 2000))
    x, power = (whole - times) * math.log(2), np.ones_like(times)
    for degree in range(13, 0, -1):
        power *= x
        power *= 1 / degree
        power += 1
    halved: Floats = np.ldexp(power, -whole.astype(np.int32))
    return halved
