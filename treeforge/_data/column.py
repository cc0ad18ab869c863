"""One column of X, y or the weights, in the same form whichever library it came from."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeGuard

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import Codes, distinct_objects, object_array, recode, sorted_distinct

# What the column's type says of it. "conflicting" is ordered, in chunks that disagree about the order.
Declared = Literal["values", "categories", "ordered", "conflicting"]


@dataclass(frozen=True, slots=True)
class Column:
    """Row i holds `values[i]`, or `values[codes[i]]` if there are codes. A missing value is NaN, NaT or the code -1.

    Python objects always come with codes, and none of them is missing. Ordered categories are in their order.
    """

    name: str  # as a message begins: "y", "Column 'age' of X"
    values: NDArray[Any]
    codes: Codes | None = None
    declared: Declared = "values"
    zoned: bool = False  # datetime64 values are instants, in UTC

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def distinct(self) -> tuple[NDArray[Any], Codes]:
        """The values that occur, ascending, and each row's position among them."""
        if self.codes is None:
            return sorted_distinct(self.values)
        used, codes = sorted_distinct(self.codes)
        if len(used) and used[0] < 0:
            used, codes = used[1:], codes - 1
        distinct, new_codes = sorted_distinct(self.values[used])
        return distinct, recode(codes, new_codes)

    def present(self) -> NDArray[np.bool_]:
        """For each row, whether it has a value."""
        has_value = self.values == self.values
        return np.asarray(has_value if self.codes is None else np.append(has_value, False)[self.codes])

    def cell(self, row: int) -> Any:
        return self.values[row if self.codes is None else self.codes[row]]

    def keep(self, kept: NDArray[np.bool_]) -> "Column":
        """A column with codes, in which the values that are not kept are missing."""
        if self.codes is None or kept.all():
            return self
        return replace(self, values=self.values[kept], codes=recode(self.codes, np.where(kept, kept.cumsum() - 1, -1)))

    def without_unused(self) -> "Column":
        """Categories may list values that no row has."""
        if self.codes is None or self.declared == "values":
            return self
        return self.keep(np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:] > 0)


def column_of_array(array: NDArray[Any], name: str, missing: NDArray[np.bool_] | None = None) -> Column:
    """From one dimension of what `as_array` returns."""
    if type(array) is not np.ndarray:
        array, missing = np.asarray(array), np.ma.getmaskarray(array)
    if array.dtype.kind in "OT":
        return column_of_objects(
            (array if missing is None else np.where(missing, np.nan, array.astype(object))).tolist(), name
        )
    if missing is None or not missing.any():
        return Column(name, array)
    codes = np.cumsum(~missing, dtype=np.int32) - 1
    codes[missing] = -1
    return Column(name, array[~missing], codes)


def column_of_objects(items: list[Any], name: str) -> Column:
    types = set(map(type, items))
    if dt.datetime in types:  # in the hour that repeats when the clocks go back, Python calls two instants equal
        items = [item.astimezone(dt.UTC) if _is_repeated_hour(item) else item for item in items]
    if types <= {float, type(None)}:
        floats = object_array(items).astype(np.float64)
        if not np.isnan(floats).all():  # missing values alone do not make a column one of numbers
            return Column(name, floats)
    try:
        return Column(name, *distinct_objects(items))
    except TypeError:
        raise unusable(name, next((item for item in items if type(item).__hash__ is None), items[0])) from None


def unusable(name: str, value: object) -> TypeError:
    return TypeError(
        f"{name} holds a value of type {type(value).__name__}, which cannot be used. "
        "Each cell of the argument must be a string, a number, a boolean, a date, a time or a duration."
    )


def _is_repeated_hour(item: object) -> TypeGuard[dt.datetime]:
    return type(item) is dt.datetime and item.fold == 1 and item.tzinfo is not None
