import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.layout import Sparse

def list_by_row(
    table: Sparse, row_features: NDArray[np.int32], row_starts: NDArray[np.int64], row_values: NDArray[np.float64]
) -> None: ...
def fill_bitmaps(table: Sparse, bitmap_of: NDArray[np.int32], bitmaps: NDArray[np.uint32]) -> None: ...
def fill_codes(table: Sparse, codes: NDArray[np.int32], first: int, stop: int) -> None: ...
