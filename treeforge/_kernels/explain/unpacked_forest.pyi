import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import Routing

class UnpackedForest:
    n_trees: int
    n_nodes: int
    n_features: int
    n_slots: int
    depth: int
    most_on_path: int
    scale: float
    def __init__(self, n_trees: int, n_features: int, n_slots: int) -> None: ...
    def set_tree(
        self,
        index: int,
        routing: Routing,
        weight: NDArray[np.float64],
        leaf: NDArray[np.int32],
        slot: NDArray[np.int32],
        value: NDArray[np.float64],
    ) -> NDArray[np.float64]: ...
    def measure(self) -> None: ...
