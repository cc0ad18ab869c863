"""What the tests of the data layer share."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from treeforge._data.tables import read_table, read_training_table

NAN = np.nan
LIBRARIES = {
    "arrow": lambda table: table,
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def cells(table):
    """The numbers that the kernels will see."""
    for block in table.blocks:
        assert type(block) is np.ndarray
        assert block.flags.aligned
        assert block.dtype.isnative
        assert block.dtype.kind in "biu" or block.dtype in (np.float32, np.float64)
    matrix = np.hstack(table.blocks, dtype=np.float64)
    assert matrix.shape == table.shape
    return matrix


def fitted(X, categorical_features=None, weights=None):
    table, schema = read_training_table(X, categorical_features, weights)
    return cells(table), schema


def one_column(values):
    library = pa.table if isinstance(values, pa.Array | pa.ChunkedArray) else pd.DataFrame
    return (pl.DataFrame if isinstance(values, pl.Series) else library)({"c": values})


def at_predict(at_fit, later, categorical_features=None):
    """The numbers of the column `later`, for a model fitted on the column `at_fit`."""
    _, schema = fitted(one_column(at_fit), categorical_features)
    return cells(read_table(one_column(later), schema))[:, 0]
