from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.explain.unpacked_forest import UnpackedForest

SLOTS_AT_ONCE: int

def add_path_values(
    forest: UnpackedForest,
    trees: range,
    slots: range,
    rules: Callable[[int], NDArray[np.float64]],
    columns: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None: ...
