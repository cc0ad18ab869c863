"""The commonest cells of a few rows of Python values. A loop in Python would take longer than the prediction."""

from libc.math cimport NAN


def read_plain_cells(rows, tuple keys, tuple indexes, double[:, ::1] block):
    """Fill the block, and return the row, the feature and the cell wherever that was not possible.

    The cell of feature j is `row[keys[j]]`. `indexes[j]` is None for plain numbers, or else the numbers of known texts.
    """
    cdef Py_ssize_t i, j
    if block.shape[0] != len(rows) or block.shape[1] != len(keys) or len(indexes) != len(keys):
        raise ValueError("The block does not fit the rows.")
    others = []
    for i in range(block.shape[0]):
        row = rows[i]
        for j in range(block.shape[1]):
            cell, index = row[keys[j]], indexes[j]
            if cell is None:
                block[i, j] = NAN
            elif index is None and (type(cell) is float or type(cell) is int or type(cell) is bool):
                block[i, j] = cell
            elif index is not None and type(cell) is str and (number := (<dict?>index).get(cell)) is not None:
                block[i, j] = number
            else:
                others.append((i, j, cell))
    return others
