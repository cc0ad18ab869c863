import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.predict.packing import PackedForest
from treeforge._kernels.predict.tiles import Rows

class Sink: ...

def walk(
    forest: PackedForest,
    rows: Rows,
    sink: Sink,
    start: int,
    stop: int,
    first_tree: int = 0,
    in_bag: NDArray[np.uint8] | None = None,
) -> None: ...
