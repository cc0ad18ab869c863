import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.grow.grower import Grower

def leaf_steps(
    grower: Grower, n_rows: NDArray[np.int32]
) -> tuple[NDArray[np.float64], tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]]: ...
