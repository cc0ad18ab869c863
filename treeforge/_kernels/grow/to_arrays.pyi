from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.buffer import Buffer
from treeforge._kernels.grow.grower import Grower

_Fields: TypeAlias = tuple[Buffer | NDArray[Any], ...]

def routing(grower: Grower) -> tuple[_Fields, Buffer]: ...
def class_leaves(grower: Grower, n_rows: Buffer) -> _Fields: ...
def value_leaves(grower: Grower, n_rows: Buffer) -> _Fields: ...
def every_node(grower: Grower) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
