import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.grow.criteria.base import Criterion
from treeforge._kernels.grow.settings import Strategy

class Sums(Criterion):
    def __init__(self, y: NDArray[np.float64], strategy: Strategy) -> None: ...
