import numpy as np
from numpy.typing import NDArray

def draw(n: int, n_draws: int, seed: int) -> NDArray[np.int32]: ...
