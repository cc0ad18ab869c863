import numpy as np
from numpy.typing import NDArray

def add_by_class(
    weights: NDArray[np.int32] | NDArray[np.float64], labels: NDArray[np.int32], totals: NDArray[np.float64]
) -> None: ...
def scale_by_class(
    weights: NDArray[np.int32] | NDArray[np.float64],
    labels: NDArray[np.int32],
    factors: NDArray[np.float64],
    scaled: NDArray[np.float64],
) -> bool: ...
