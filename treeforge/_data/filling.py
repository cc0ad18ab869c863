"""A copy of the user's table, of the same kind and types, with values in its missing cells."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column
from treeforge._data.decoding import to_values
from treeforge._data.frames import ArrayFrame, ArrowFrame, Frame, Indices, PandasFrame, RecordsFrame, as_frame
from treeforge._data.kinds import READABLE_AS, classify
from treeforge._data.schema import NUMBER, Feature, Schema, apply_feature
from treeforge._data.series import is_instance
from treeforge._data.tables import locate_features
from treeforge._data.text import without_blanks


class Patch(NamedTuple):
    """What goes into one column."""

    position: int
    rows: Indices
    cells: list[Any]
    suits_type: bool  # False if a cast to the column's type would change what the cells mean


def fill_table(X: Any, schema: Schema, numbers: Mapping[int, NDArray[np.float64]]) -> Any:
    """`numbers` has the whole column of each feature that is to be filled. A cell that has a value stays as it is."""
    frame, patches = as_frame(X, "X"), []
    positions = locate_features(frame, schema)
    for feature, own in numbers.items():
        patch = _make_patch(frame, int(positions[feature]), own, schema, feature)
        patches += [patch] if len(patch.rows) else []
    if isinstance(frame, ArrayFrame):
        array = _patch_array(frame.array, patches)
        is_numbers = array.dtype == object and isinstance(X, list | tuple) and not schema.encoded
        return array.astype(np.float64) if is_numbers else array
    if isinstance(frame, RecordsFrame):
        records = _patch_records(frame, patches)
        return records[0] if isinstance(X, Mapping) else records
    if isinstance(frame, PandasFrame):
        return _patch_pandas(X, patches)
    return _patch_arrow(frame.native, patches) if isinstance(frame, ArrowFrame) else _patch_polars(X, patches)


def _make_patch(frame: Frame, position: int, numbers: NDArray[np.float64], schema: Schema, at: int) -> Patch:
    column, feature = frame.column(position), schema.encoded.get(at, NUMBER)
    present = (column if feature.has_blank_level else without_blanks(column)).present()
    rows = np.flatnonzero(~present)
    values = to_values(numbers[rows], schema, at)
    if values.dtype.kind in "mM" and feature.kind != "date":
        values = values.astype(f"{values.dtype.kind}8[us]")  # Python has no nanoseconds
    cells, objects = values.tolist(), column.values.tolist() if column.values.dtype == object else []
    if not isinstance(frame, PandasFrame | ArrayFrame | RecordsFrame) and any(
        is_instance(item, "pandas", "Period", "Interval") for item in objects[:1]
    ):
        raise TypeError(f"{column.name} holds pandas' periods or intervals, which only a pandas table can be given.")
    if feature.levels is not None and not all(type(item) is str for item in objects):
        own = _find_objects(column, feature)
        return Patch(position, rows, list(map(own.get, numbers[rows].tolist(), cells)), True)
    if objects and all(isinstance(item, str) for item in objects):
        return Patch(position, rows, list(map(_spell, cells)), True)
    if values.dtype.kind == "f" and (column.values.dtype.kind in "iub" or set(map(type, objects)) == {int}):
        is_whole = bool((values == np.round(values)).all()) and column.values.dtype != bool
        return Patch(position, rows, list(map(int, cells)) if is_whole else cells, is_whole)
    if present.any() or column.declared != "values":
        return Patch(position, rows, cells, True)
    kind = classify(column)[0]  # the column has no value, so its library may have had to guess the type
    suits = kind in READABLE_AS.get(feature.kind, (feature.kind,)) or (kind, feature.kind) == ("empty", "text")
    return Patch(position, rows, cells, suits)


def _find_objects(column: Column, feature: Feature) -> dict[float, Any]:
    """By level number, the column's own object, such as an interval or an enum, of which the level is the text."""
    numbers = apply_feature(Column(column.name, column.values, np.arange(len(column.values))), feature)
    return dict(zip(numbers.tolist(), column.values, strict=True))


def _spell(cell: Any) -> str:
    """As a column of text is read."""
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def _patch_array(array: NDArray[Any], patches: list[Patch]) -> NDArray[Any]:
    is_text = array.dtype.kind in "SU"  # of a fixed width, which would cut a longer cell
    filled = np.array(array, object if is_text or not all(patch.suits_type for patch in patches) else None)
    if np.ma.is_masked(array):
        filled = np.ma.MaskedArray(filled, np.ma.getmaskarray(array).copy())
    for position, rows, cells, _ in patches:
        filled[rows, position] = cells
    return filled.astype(array.dtype.kind) if is_text else filled


def _patch_records(frame: RecordsFrame, patches: list[Patch]) -> list[dict[Any, Any]]:
    records = list(map(dict, frame.records))
    for position, rows, cells, _ in patches:
        for row, cell in zip(rows.tolist(), cells, strict=True):
            records[row][frame.keys[position]] = cell
    return records


# No library can set cells in a column of every type, but each can append them, and then take rows in this order.
def _splice(n_rows: int, rows: Indices) -> Indices:
    order = np.arange(n_rows)
    order[rows] = n_rows + np.arange(len(rows))
    return order


def _patch_pandas(table: Any, patches: list[Patch]) -> Any:
    pandas, table = sys.modules["pandas"], table.copy()
    for position, rows, cells, suits_type in patches:
        old, new = table.iloc[:, position], pandas.Series(cells)
        if isinstance(old.dtype, pandas.CategoricalDtype):
            old = old.cat.add_categories([cell for cell in dict.fromkeys(cells) if cell not in old.cat.categories])
        if suits_type or isinstance(old.dtype, pandas.CategoricalDtype):
            with suppress(TypeError, ValueError, OverflowError):
                new = pandas.Series(cells, dtype=old.dtype)
        if len(rows) < len(old):
            new = pandas.concat([old, new], ignore_index=True).take(_splice(len(old), rows))
        table.isetitem(position, new.set_axis(table.index))
    return table


def _patch_polars(table: Any, patches: list[Patch]) -> Any:
    polars, columns = sys.modules["polars"], table.get_columns()
    for position, rows, cells, suits_type in patches:
        old, new = columns[position].alias(""), polars.Series(cells)
        if suits_type and not (cast := new.cast(old.dtype, strict=False)).has_nulls():
            new = cast
        if len(rows) < len(old):
            new = polars.concat([old.cast(new.dtype), new]).gather(_splice(len(old), rows))
        columns[position] = new.alias(columns[position].name)
    return polars.DataFrame(columns)


def _patch_arrow(table: Any, patches: list[Patch]) -> Any:
    arrow, is_batch = sys.modules["pyarrow"], is_instance(table, "pyarrow", "RecordBatch")
    table = arrow.table(table) if is_batch else table
    for position, rows, cells, suits_type in patches:
        old, new = table.column(position), arrow.chunked_array([cells])
        if arrow.types.is_dictionary(old.type):
            new = _patch_dictionary(old, rows, cells)
        else:
            if suits_type:
                with suppress(arrow.ArrowException):  # a time may be cut to the column's unit
                    new = new.cast(old.type, safe=not arrow.types.is_temporal(old.type))
            if len(rows) < len(old):
                both = arrow.chunked_array([*old.cast(new.type).chunks, *new.chunks])
                new = _without_views(both).take(_splice(len(old), rows)).cast(new.type)
        table = table.set_column(position, table.field(position).with_type(new.type), new)
    return table.combine_chunks().to_batches()[0] if is_batch else table


def _patch_dictionary(old: Any, rows: Indices, cells: list[Any]) -> Any:
    """The dictionary keeps its order, and gains the cells that it lacks."""
    arrow, codes, indices = sys.modules["pyarrow"], dict[Any, int](), []
    for chunk in old.chunks:
        own = [codes.setdefault(value, len(codes)) for value in chunk.dictionary.to_pylist()]
        indices.append(np.array([*own, 0])[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    joined = np.concatenate(indices)
    joined[rows] = [codes.setdefault(cell, len(codes)) for cell in cells]
    index_type = old.type.index_type if joined.max() <= np.iinfo(str(old.type.index_type)).max else arrow.int32()
    dictionary = arrow.array(list(codes), None if arrow.types.is_null(old.type.value_type) else old.type.value_type)
    return arrow.DictionaryArray.from_arrays(arrow.array(joined, index_type), dictionary, ordered=old.type.ordered)


def _without_views(array: Any) -> Any:
    """Arrow cannot take rows from a column of views."""
    arrow = sys.modules["pyarrow"]
    plain = {arrow.string_view(): arrow.large_string(), arrow.binary_view(): arrow.large_binary()}
    return array.cast(plain.get(array.type, array.type))
