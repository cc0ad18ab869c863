import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.predict.packing import Payloads
from treeforge._kernels.predict.walk import Sink
from treeforge._kernels.tree.arrays import ClassLeaves

class Votes(Payloads):
    n_slots: int
    n_additions: int
    scale: float
    def list_votes(self, tree: int) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...

class ValueVotes(Votes):
    def __init__(self, values: list[NDArray[np.float64]]) -> None: ...

class ClassVotes(Votes):
    def __init__(self, leaves: list[ClassLeaves], output_ends: NDArray[np.int64], hard: bool) -> None: ...

class Tally(Sink):
    def __init__(self, votes: Votes, totals: NDArray[np.float64]) -> None: ...

class Record(Sink):
    def __init__(self, out: NDArray[np.intp]) -> None: ...
