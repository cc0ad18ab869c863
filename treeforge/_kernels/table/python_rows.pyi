from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def read_plain_cells(
    rows: Sequence[Any], keys: tuple[Any, ...], indexes: tuple[dict[Any, int] | None, ...], block: NDArray[np.float64]
) -> list[tuple[int, int, Any]]: ...
