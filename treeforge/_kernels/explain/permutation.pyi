import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.columns import Columns
from treeforge._kernels.tree.arrays import Routing

class Scorer:
    def __init__(
        self,
        columns: Columns,
        routing: Routing,
        rows: NDArray[np.int32],
        truth: NDArray[np.float64],
        predicted: NDArray[np.float64],
        classifies: bool,
    ) -> None: ...
    def sum_losses(self) -> NDArray[np.float64]: ...

class Recorder:
    def __init__(self, columns: Columns, routing: Routing, rows: NDArray[np.int32]) -> None: ...
    def find_leaves(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]: ...
