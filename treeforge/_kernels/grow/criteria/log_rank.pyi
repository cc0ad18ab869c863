import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.grow.criteria.base import Criterion
from treeforge._kernels.grow.settings import Strategy

class LogRank(Criterion):
    def __init__(self, labels: NDArray[np.int32], n_event_times: int, strategy: Strategy) -> None: ...
