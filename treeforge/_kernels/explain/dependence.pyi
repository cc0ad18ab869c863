import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.explain.unpacked_forest import UnpackedForest

def sum_over_grid(
    forest: UnpackedForest,
    columns: NDArray[np.float64],
    outer: tuple[int, NDArray[np.float64]],
    inner: tuple[int, NDArray[np.float64]],
) -> NDArray[np.float64]: ...
