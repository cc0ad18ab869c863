"""Features in the terms of the user's table: found by name, and shown as text."""

from numbers import Integral
from typing import Any

import numpy as np

from treeforge._data import words
from treeforge._data.decoding import TIME_TYPES, get_kind, get_levels, is_known
from treeforge._data.schema import Schema
from treeforge._data.tables import read_table
from treeforge._kernels.table.layout import Table


def read_other_table(table: Any, schema: Schema, argument: str) -> Table:
    """Read a table that is not X, though the messages call it so."""
    try:
        return read_table(table, schema)
    except (TypeError, ValueError) as error:
        error.add_note(f"This is about the argument `{argument}`.")
        raise


def find_feature(schema: Schema, feature: Any) -> int:
    """The position of a feature that is given by name or by position."""
    names = schema.name_features()
    if isinstance(feature, str) and feature in names:
        return names.index(feature)
    if isinstance(feature, Integral) and not isinstance(feature, bool) and 0 <= int(feature) < len(names):
        return int(feature)
    listed = words.listing(list(map(repr, names[:20])), len(names))
    raise ValueError(f"The model has no feature {feature!r}. Give a position below {len(names)}, or one of {listed}.")


def to_text(number: float, schema: Schema, position: int) -> str:
    """One value, for a picture."""
    kind, levels = get_kind(schema, position), get_levels(schema, position)
    if not is_known(np.array([number]), levels)[0]:
        return "(missing)" if np.isnan(number) else f"{number:g}"
    if levels is not None:
        return words.level(levels[int(number)], kind)
    if kind == "datetime" and number % 86_400 == 0:  # pandas holds dates as midnights
        kind = "date"
    return words.time(number, kind, 0) if kind in TIME_TYPES else words.number(number, 3)
