"""A pandas, Polars or PyArrow series as a Column. narwhals reads it, save for categories, which it cannot number."""

import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from treeforge._data.arrays import as_array
from treeforge._data.column import Column, Declared, column_of_array, column_of_objects
from treeforge._data.distinct import Codes, object_array, recode
from treeforge._extras import require

_PANDAS_EXTENSIONS = ("pandas.period", "pandas.interval")


def is_instance(data: object, library: str, *class_names: str) -> bool:
    """`isinstance` without the import: whoever passes a library's object has loaded the library."""
    module = sys.modules.get(library)
    return any(isinstance(data, getattr(module, name, ())) for name in class_names)


def is_series(data: object) -> bool:
    return (
        is_instance(data, "pandas", "Series", "Index")
        or is_instance(data, "pandas.api.extensions", "ExtensionArray")
        or is_instance(data, "polars", "Series")
        or is_instance(data, "pyarrow", "Array", "ChunkedArray")
    )


def read_series(series: Any, name: str) -> Column:
    if is_instance(series, "polars", "Series"):
        return _read_polars(series, name)
    if is_instance(series, "pyarrow", "Array", "ChunkedArray"):
        return _read_arrow(series, name)
    return _read_pandas(series, name)


def _read_pandas(series: Any, name: str) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype | pandas.SparseDtype):
        return column_of_array(as_array(series.to_numpy(), name), name)
    series = pandas.Series(series, copy=False)
    if isinstance(dtype, pandas.CategoricalDtype):
        column = _look_up(_read_pandas(dtype.categories, name), series.array.codes)
        return replace(column, declared="ordered" if dtype.ordered else "categories")
    if getattr(dtype, "storage", None) == "pyarrow":
        return _read_arrow(series.array.__arrow_array__(), name)
    return _read_values(series, name)


def _read_polars(series: Any, name: str) -> Column:
    """Values that only Python objects can hold are numbered first, so that there is one for each distinct value."""
    polars = sys.modules["polars"]
    series = series.alias("")  # Polars would take a name such as ^x$ for a pattern
    if is_instance(series.dtype, "polars", "Extension"):
        return read_extension(series.ext.storage(), series.dtype.ext_name(), series.dtype.ext_metadata(), name)
    if series.dtype in (polars.String, polars.Categorical, polars.Enum):
        text = series.cast(polars.String)
        distinct = text.unique().drop_nulls()
        codes = text.cast(polars.Enum(distinct)).to_physical()
    elif series.dtype == polars.Decimal:
        codes = series.rank("dense") - 1
        distinct = series.gather(codes.arg_unique()).drop_nulls().sort()  # old versions have no `unique` for decimals
    else:
        return _read_values(series, name)
    column = _look_up(column_of_objects(distinct.to_list(), name), codes.cast(polars.Int32).fill_null(-1).to_numpy())
    return replace(column, declared="categories") if series.dtype in (polars.Categorical, polars.Enum) else column


def _read_arrow(array: Any, name: str) -> Column:
    arrow = sys.modules["pyarrow"]
    chunks = array if isinstance(array, arrow.ChunkedArray) else arrow.chunked_array([array])
    if isinstance(chunks.type, arrow.ExtensionType) and chunks.type.extension_name in _PANDAS_EXTENSIONS:
        storage = arrow.chunked_array([chunk.storage for chunk in chunks.chunks], chunks.type.storage_type)
        return read_extension(storage, chunks.type.extension_name, chunks.type.__arrow_ext_serialize__(), name)
    if chunks.type == arrow.string_view():
        chunks = chunks.cast(arrow.large_string())
    if chunks.type in (arrow.string(), arrow.large_string()) or arrow.types.is_decimal128(chunks.type):
        return _read_dictionary(chunks.dictionary_encode().combine_chunks(), name)
    if not arrow.types.is_dictionary(chunks.type):
        return _read_values(chunks, name)

    filled = [chunk for chunk in chunks.chunks if len(chunk.dictionary)]
    declared: Declared = "ordered" if chunks.type.ordered else "categories"
    if not filled:
        return column_of_objects([None] * len(chunks), name)
    agree = all(chunk.dictionary.equals(filled[0].dictionary) for chunk in filled)
    # Arrow cannot join dictionaries of views, or with a null, or that together outgrow the type of their indices.
    dictionaries = [filled[0].dictionary] if agree else [chunk.dictionary for chunk in chunks.chunks]
    starts = np.cumsum([0, *map(len, dictionaries)]).tolist()
    codes = [_indices(chunk, 0 if agree else starts[at]) for at, chunk in enumerate(chunks.chunks)]
    column = _look_up(_read_arrow(arrow.chunked_array(dictionaries), name), np.concatenate(codes))
    return replace(column, declared="conflicting" if chunks.type.ordered and not agree else declared)


def _read_dictionary(array: Any, name: str) -> Column:
    return _look_up(_read_values(sys.modules["pyarrow"].chunked_array([array.dictionary]), name), _indices(array, 0))


def _indices(array: Any, start: int) -> Codes:
    """Those of an Arrow dictionary array, whose dictionary begins at `start` in a longer one."""
    return np.asarray(array.indices.cast("int32").fill_null(-1 - start).to_numpy() + start)


def read_extension(storage: Any, extension: str, metadata: Any, name: str) -> Column:
    """A column of an Arrow extension type. pandas stores periods as ordinals, and intervals as pairs of ends."""
    if extension not in _PANDAS_EXTENSIONS:
        return read_series(storage, name)
    pandas, details = require("pandas", f"{name}, of the type {extension},", "pandas"), json.loads(metadata)
    cells = storage.to_pylist() if hasattr(storage, "to_pylist") else storage.to_list()
    if extension == "pandas.period":
        ordinals = column_of_objects(cells, name)
        periods = [pandas.Period(ordinal=ordinal, freq=details["freq"]) for ordinal in ordinals.values]
        return replace(ordinals, values=object_array(periods))
    ends = [(cell["left"], cell["right"]) if cell and cell["left"] is not None else None for cell in cells]
    pairs = column_of_objects(ends, name)
    intervals = pandas.IntervalIndex.from_tuples(pairs.values.tolist(), details["closed"])
    return replace(pairs, values=object_array(list(intervals)))


def _read_values(native: Any, name: str) -> Column:
    import narwhals.stable.v2 as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"{name} holds lists or records, which cannot be used. Each cell must hold one value.")
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return Column(name, series.to_numpy(), zoned=getattr(dtype, "time_zone", None) is not None)
    if dtype.is_float():
        return Column(name, series.to_numpy())
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return Column(name, series.to_numpy())
        # Left to itself, the library would round the integers to floats to make room for NaN.
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return column_of_array(filled.to_numpy(), name, series.is_null().to_numpy())
    return column_of_objects(series.to_list(), name)


def _look_up(dictionary: Column, codes: Codes) -> Column:
    """The column whose row i is row `codes[i]` of the dictionary."""
    return replace(dictionary, codes=codes if dictionary.codes is None else recode(codes, dictionary.codes))
