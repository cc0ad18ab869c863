import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.columns import Columns

_Bytes = NDArray[np.uint8]

class Presorter:
    def __init__(self, columns: Columns, group_size: int, value_bytes: int) -> None: ...
    def rank(
        self,
        features: NDArray[np.int64],
        by_column: _Bytes,
        bits: _Bytes,
        has_missing: _Bytes,
        values: list[NDArray[np.float64]],
    ) -> None: ...

def transpose(by_column: _Bytes, bits: _Bytes, by_row: _Bytes, start: int, stop: int) -> None: ...
