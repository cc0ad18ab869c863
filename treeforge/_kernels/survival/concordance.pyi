import numpy as np
from numpy.typing import NDArray

def weigh_pairs(
    time: NDArray[np.float64],
    event: NDArray[np.uint8],
    weight: NDArray[np.float64],
    rank: NDArray[np.intp],
    first_tied: NDArray[np.intp],
    first_higher: NDArray[np.intp],
) -> tuple[float, float]: ...
