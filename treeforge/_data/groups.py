"""The way in for `groups`: a label for each row, of any type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.targets import read_columns


def read_groups(groups: Any, n_rows: int) -> NDArray[np.int32] | None:
    """The number of each row's group, in the order of the labels."""
    if groups is None:
        return None
    column, *others = read_columns(groups, "groups", n_rows)
    if others:
        raise ValueError(f"groups must have one label a row, but it has {1 + len(others)} columns.")
    try:
        _, codes = column.distinct()
    except TypeError:
        raise TypeError("groups has labels that cannot be sorted. Use one type, such as integers or text.") from None
    if codes.min() < 0:
        raise ValueError(f"groups has a missing label (None or NaN) in row {codes.argmin()}.")
    return codes.astype(np.int32)
