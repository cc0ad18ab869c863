import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.grow.criteria.squared_error import SquaredError
from treeforge._kernels.grow.settings import Strategy

class TreatmentEffect(SquaredError):
    def __init__(self, residuals: NDArray[np.float64], min_side_rows: int, strategy: Strategy) -> None: ...
