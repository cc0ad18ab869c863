import numpy as np
from numpy.typing import NDArray

def find_cuts(
    right: NDArray[np.intp], gains: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]: ...
