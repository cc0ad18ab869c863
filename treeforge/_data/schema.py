"""What a model remembers of its training table, to read later tables in the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Schema:
    n_features: int
    names: NDArray[np.object_] | None = None
    n_levels: NDArray[np.int32] | None = None
    levels: tuple[NDArray[Any] | None, ...] | None = None
