import numpy as np
from numpy.typing import NDArray

from treeforge._model.arrays import Routing

class PackedForest:
    n_trees: int
    n_features: int
    total_depth: int
    def __init__(self, routings: list[Routing], n_features: int) -> None: ...
    def pack(self, index: int, payloads: NDArray[np.int32]) -> None: ...
