import numpy as np
from numpy.typing import NDArray

def alias_table(shares: NDArray[np.float64], rows: NDArray[np.int32]) -> NDArray[np.uint32]: ...
def draw(
    buckets: NDArray[np.uint32] | None, n_rows: int, n_draws: int, seed: int, counted: bool
) -> NDArray[np.int32]: ...
