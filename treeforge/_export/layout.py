"""Where the boxes of a tree go from left to right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def place(parents: Sequence[int], widths: Sequence[float]) -> NDArray[np.float64]:
    """The centre of each box, the root's being zero. The boxes are in preorder, and the root's parent is -1.

    A parent is midway between its children, whose branches are as close as they can be without overlapping.
    """
    centres = np.zeros(len(parents))  # at first, from the parent's
    branches: list[tuple[int, NDArray[np.float64]]] = []  # each with the left and right end of each of its rows
    for box in reversed(range(len(parents))):
        rows = np.array([[-widths[box] / 2, widths[box] / 2]])
        if branches and parents[branches[-1][0]] == box:
            (left, left_rows), (right, right_rows) = branches.pop(), branches.pop()
            shared = min(len(left_rows), len(right_rows))
            shift = (left_rows[:shared, 1] - right_rows[:shared, 0]).max() / 2
            centres[left], centres[right] = -shift, shift
            left_rows, right_rows = left_rows - shift, right_rows + shift
            both = np.column_stack([left_rows[:shared, 0], right_rows[:shared, 1]])
            rows = np.concatenate([rows, both, left_rows[shared:], right_rows[shared:]])
        branches.append((box, rows))
    for box in range(1, len(parents)):
        centres[box] += centres[parents[box]]
    return centres
