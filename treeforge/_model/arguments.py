"""The arguments that shape a tree. A model keeps them as they were at its fit."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any


@dataclass(frozen=True, eq=False)
class TreeArguments:
    """Checked, but still as the user gave them. An estimator that lacks one has the default."""

    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = None

    def count_features(self, n_features: int) -> int:
        """How many features a node may draw."""
        wanted = self.max_features
        if wanted is None:
            return n_features
        if isinstance(wanted, str):
            return max(1, math.isqrt(n_features) if wanted == "sqrt" else n_features.bit_length() - 1)
        return min(int(wanted), n_features) if isinstance(wanted, Integral) else max(1, int(wanted * n_features))
