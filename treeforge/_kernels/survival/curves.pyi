import numpy as np
from numpy.typing import NDArray

class StepPools:
    def __init__(self, room: int) -> None: ...
    def add(self, starts: NDArray[np.int32], time: NDArray[np.int32], hazard: NDArray[np.float64]) -> None: ...
    def fill(
        self,
        curves: NDArray[np.float64],
        leaves: NDArray[np.intp],
        column_of_time: NDArray[np.intp],
        survival: bool,
        scale: float,
    ) -> None: ...
