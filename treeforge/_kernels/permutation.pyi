import numpy as np
from numpy.typing import NDArray

from treeforge._data.table import Table
from treeforge._model.arrays import Routing

class Scorer:
    def __init__(
        self,
        table: Table,
        truth: NDArray[np.float64],
        routing: Routing,
        predicted: NDArray[np.float64],
        classifies: bool,
    ) -> None: ...
    def sum_losses(
        self, rows: NDArray[np.int32], shifts: NDArray[np.int32], stop: bytearray
    ) -> NDArray[np.float64]: ...
