import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.grow.splitter import Splitter

class Grower:
    def __init__(self, splitter: Splitter, settings: Settings) -> None: ...
    def grow(self, weights: NDArray[np.int32] | NDArray[np.float64], seed: int) -> None: ...
