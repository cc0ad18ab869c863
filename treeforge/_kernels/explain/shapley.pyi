import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import Routing

class Explainer:
    def __init__(
        self, routing: Routing, weight: NDArray[np.float64], depth: int, columns: NDArray[np.float64]
    ) -> None: ...
    def explain(
        self, leaves: NDArray[np.intp], values: NDArray[np.float64], rule: NDArray[np.float64], out: NDArray[np.float64]
    ) -> None: ...
