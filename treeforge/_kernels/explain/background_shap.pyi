import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.explain.unpacked_forest import UnpackedForest

def add_background_values(
    forest: UnpackedForest,
    trees: range,
    slots: range,
    columns: NDArray[np.float64],
    background: NDArray[np.float64],
    weights: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None: ...
