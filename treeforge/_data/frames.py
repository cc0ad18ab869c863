"""Arrays, data frames and records behind one interface: any column on its own, and plain numbers many at a time.

Taking a column out of a data frame costs up to 40 microseconds, which for thousands of short columns is more than
the fit. So those are taken together, by each library's own means. Long columns are read where they lie.
"""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import as_array, is_numeric
from treeforge._data.column import Column, column_of_array, column_of_objects
from treeforge._data.series import is_instance, is_series, read_extension, read_series
from treeforge._exceptions import warn_about_data

Indices = NDArray[np.intp]


class Frame(ABC):
    name: str
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None = None  # the columns' labels, as text
    has_names = False  # whether every label was text to begin with

    def set_labels(self, labels: list[Any]) -> None:
        self.has_names = all(issubclass(kind, str) for kind in set(map(type, labels)))
        self.columns = tuple(map(str, labels))
        if len(set(self.columns)) < len(labels):
            repeated = Counter(self.columns).most_common(1)[0][0]
            raise ValueError(f"{self.name} has more than one column named {repeated!r}. Give each a name of its own.")

    def describe(self, position: int) -> str:
        return f"Column {position if self.columns is None else self.columns[position]!r} of {self.name}"

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def numeric_blocks(self, features: Indices, positions: Indices) -> Iterator[tuple[int, NDArray[Any]]]:
        """Blocks of consecutive features, each with its first, for as many of the features as can be had that way.

        The features ascend, and feature `features[i]` is the column at `positions[i]`.
        """


def as_frame(data: Any, name: str) -> Frame:
    if not hasattr(type(data), "columns"):
        if isinstance(data, Mapping):
            if data and all(isinstance(value, list | np.ndarray) or is_series(value) for value in data.values()):
                raise TypeError(f"{name} is a dict of columns, but a dict is one row. Make a data frame of it first.")
            return RecordsFrame([data], name)
        if is_records(data):
            return RecordsFrame(data, name)
        return ArrayFrame(as_array(data, name), name)
    if is_instance(data, "pandas", "DataFrame"):
        return PandasFrame(data, name, data.columns.tolist())
    if is_instance(data, "polars", "DataFrame"):
        return PolarsFrame(data, name, data.columns)
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return ArrowFrame(data, name, data.schema.names)

    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy {type(data).__name__}. Collect or compute it first.")
    return (
        as_frame(frame.to_arrow(), name) if isinstance(frame, nw.DataFrame) else ArrayFrame(as_array(data, name), name)
    )


def is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Rows are paired by position, which is hardly meant where pandas would pair them otherwise."""
    if not is_instance(X, "pandas", "DataFrame"):
        return
    for name, other in others.items():
        if not is_instance(other, "pandas", "Series", "DataFrame") or X.index.equals(other.index):
            continue
        if len(X) == len(other) and X.index.isin(other.index).all() and other.index.isin(X.index).all():
            warn_about_data(
                f"X and {name} have the same index labels in another order. Their rows are paired by position, not by "
                f"the index. Pass {name}.loc[X.index] to pair them by label, or {name}.to_numpy() if this is meant."
            )


class ArrayFrame(Frame):
    def __init__(self, array: NDArray[Any], name: str) -> None:
        self.array, self.name, self.shape = array, name, array.shape

    def column(self, position: int) -> Column:
        return column_of_array(self.array[:, position], self.describe(position))

    def numeric_blocks(self, features: Indices, positions: Indices) -> Iterator[tuple[int, NDArray[Any]]]:
        if is_numeric(self.array):
            for start, stop in _runs(features):
                yield int(features[start]), self.array[:, positions[start] : positions[stop - 1] + 1]


class RecordsFrame(Frame):
    def __init__(self, records: Sequence[Mapping[Any, Any]], name: str) -> None:
        if not all(issubclass(sort, Mapping) for sort in set(map(type, records))):
            row = next(row for row, record in enumerate(records) if not isinstance(record, Mapping))
            raise TypeError(f"{name} is a list of dicts, but row {row} is of type {type(records[row]).__name__}.")
        self.records, self.name, self.keys = records, name, list(dict.fromkeys(chain.from_iterable(records)))
        self.shape = (len(records), len(self.keys))
        self.set_labels(self.keys)

    def column(self, position: int) -> Column:
        key = self.keys[position]
        if lacking := [row for row, record in enumerate(self.records) if key not in record]:
            raise ValueError(f"Row {lacking[0]} of {self.name} lacks the key {key!r}. Give None for a missing value.")
        return column_of_objects(list(map(itemgetter(key), self.records)), self.describe(position))

    def numeric_blocks(self, features: Indices, positions: Indices) -> Iterator[tuple[int, NDArray[Any]]]:
        return iter(())


class DataFrame(Frame):
    longest_copied_column = 2**14  # in bytes: about where copying a column costs as much as taking it singly

    def __init__(self, native: Any, name: str, labels: list[Any]) -> None:
        self.native, self.name, self.shape = native, name, tuple(native.shape)
        self.set_labels(labels)

    def column(self, position: int) -> Column:
        return read_series(self.series(position), self.describe(position))

    def numeric_blocks(self, features: Indices, positions: Indices) -> Iterator[tuple[int, NDArray[Any]]]:
        types = self.types()
        groups = {kind: group for group, kind in enumerate(dict.fromkeys(types))}
        group_of = np.fromiter(map(groups.__getitem__, types), np.intp, len(types))[positions]
        for kind, group in groups.items():
            members = np.flatnonzero(group_of == group)
            dtype = self.numpy_dtype(kind)
            if not len(members) or dtype is None or dtype.itemsize * self.shape[0] > self.longest_copied_column:
                continue
            if (block := self.take(positions[members].tolist(), dtype)) is not None:
                for start, stop in _runs(features[members]):
                    yield int(features[members[start]]), block[:, start:stop]

    def is_whole(self, positions: list[int]) -> bool:
        return positions == list(range(self.shape[1]))

    @abstractmethod
    def series(self, position: int) -> Any: ...

    @abstractmethod
    def types(self) -> list[Any]:
        """The library's own type of each column."""

    @abstractmethod
    def numpy_dtype(self, kind: Any) -> np.dtype[Any] | None:
        """None unless `take` can read columns of this type."""

    @abstractmethod
    def take(self, positions: list[int], dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """These columns as one array, or None if that would turn integers with nulls into floats."""


class PandasFrame(DataFrame):
    longest_copied_column = 2**16

    def series(self, position: int) -> Any:
        return self.native.iloc[:, position]

    def types(self) -> list[Any]:
        # Hashing any other type can be slow, and two lists of categories need not be comparable.
        return [dtype if isinstance(dtype, np.dtype) else None for dtype in self.native.dtypes.tolist()]

    def numpy_dtype(self, kind: Any) -> np.dtype[Any] | None:
        return kind if kind is not None and kind.kind in "biuf" else None

    def take(self, positions: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        chosen = self.native if self.is_whole(positions) else self.native.take(positions, axis=1)
        return np.asarray(chosen.to_numpy(dtype))


class PolarsFrame(DataFrame):
    def series(self, position: int) -> Any:
        return self.native.to_series(position)

    def types(self) -> list[Any]:
        return list(map(type, self.native.dtypes))

    def numpy_dtype(self, kind: Any) -> np.dtype[Any] | None:
        return _NUMBERS.get(kind.__name__.lower())

    def take(self, positions: list[int], dtype: np.dtype[Any]) -> NDArray[Any] | None:
        block: NDArray[Any] = (self.native if self.is_whole(positions) else self.native[:, positions]).to_numpy()
        return block if block.dtype == dtype else None


class ArrowFrame(DataFrame):
    def series(self, position: int) -> Any:
        return self.native.column(position)

    def column(self, position: int) -> Column:
        if extension := unregistered_extension(self.native.schema.field(position)):
            return read_extension(self.series(position), *extension, self.describe(position))
        return super().column(position)

    def types(self) -> list[Any]:
        return [None if unregistered_extension(field) else field.type.id for field in self.native.schema]

    def numpy_dtype(self, kind: Any) -> np.dtype[Any] | None:
        arrow = sys.modules["pyarrow"]
        return next((dtype for dtype in _NUMBERS.values() if arrow.from_numpy_dtype(dtype).id == kind), None)

    def take(self, positions: list[int], dtype: np.dtype[Any]) -> NDArray[Any] | None:
        arrow = sys.modules["pyarrow"]
        table = arrow.table(self.native) if isinstance(self.native, arrow.RecordBatch) else self.native
        with suppress(arrow.ArrowTypeError):  # nulls among integers
            (batch,) = (table if self.is_whole(positions) else table.select(positions)).combine_chunks().to_batches()
            return np.asarray(batch.to_tensor(null_to_nan=dtype.kind == "f", row_major=False).to_numpy())
        return None


def unregistered_extension(field: Any) -> tuple[str, bytes] | None:
    """Until pandas has registered its types with Arrow, they are read from a file as plain fields with a note."""
    notes = field.metadata
    if not notes or b"ARROW:extension:name" not in notes:
        return None
    return notes[b"ARROW:extension:name"].decode(), notes.get(b"ARROW:extension:metadata", b"")


_NUMBERS = {dtype.name: dtype for dtype in map(np.dtype, ("f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"))}


def _runs(ascending: Indices) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of consecutive numbers."""
    if len(ascending):
        breaks = (np.flatnonzero(ascending[1:] != ascending[:-1] + 1) + 1).tolist()
        yield from zip([0, *breaks], [*breaks, len(ascending)], strict=True)
