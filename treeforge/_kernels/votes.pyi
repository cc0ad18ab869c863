import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.walk import Sink
from treeforge._model.arrays import ClassLeaves

class Votes:
    n_slots: int
    def __init__(self, n_trees: int, n_slots: int, classifies: bool) -> None: ...
    def add_values(self, tree: int, values: NDArray[np.float64]) -> NDArray[np.int32]: ...
    def add_classes(
        self, tree: int, leaves: ClassLeaves, output_ends: NDArray[np.int64], hard: bool
    ) -> NDArray[np.int32]: ...

class Tally(Sink):
    scale: float
    def __init__(self, votes: Votes, totals: NDArray[np.float64]) -> None: ...

class Record(Sink):
    def __init__(self, out: NDArray[np.intp]) -> None: ...
