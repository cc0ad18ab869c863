import numpy as np
from numpy.typing import NDArray

class ConstantFeatures:
    def __init__(
        self, n_features: int, max_features: int, by_row: tuple[NDArray[np.int32], NDArray[np.int64]] | None
    ) -> None: ...
