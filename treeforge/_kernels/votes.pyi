import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.packing import Payloads
from treeforge._kernels.walk import Sink
from treeforge._model.arrays import ClassLeaves

class Votes(Payloads):
    n_slots: int
    n_additions: int
    scale: float

class ValueVotes(Votes):
    def __init__(self, values: list[NDArray[np.float64]]) -> None: ...

class ClassVotes(Votes):
    def __init__(self, leaves: list[ClassLeaves], output_ends: NDArray[np.int64], hard: bool) -> None: ...

class Tally(Sink):
    def __init__(self, votes: Votes, totals: NDArray[np.float64]) -> None: ...

class Record(Sink):
    def __init__(self, out: NDArray[np.intp]) -> None: ...
