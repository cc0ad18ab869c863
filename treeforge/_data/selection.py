"""Which columns are meant: by `categorical_features` at fit, and by the schema at predict."""

from numbers import Integral
from typing import Any

import numpy as np

from treeforge._data.frames import Frame, Indices
from treeforge._data.schema import Schema

_ACCEPTED = 'categorical_features must be None, "from_dtype", or a list of booleans, of positions or of names'


def select_categorical(wanted: Any, n_features: int, columns: tuple[str, ...] | None) -> set[int]:
    """The positions that `categorical_features` names."""
    if wanted is None or (isinstance(wanted, str) and wanted == "from_dtype"):
        return set()
    if isinstance(wanted, str | bytes) or not np.iterable(wanted):
        raise ValueError(f"{_ACCEPTED}, not {wanted!r}.")
    items = list(wanted)
    if not items:
        return set()
    if all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(f"categorical_features is a mask of length {len(items)}, but X has {n_features} features.")
        return {position for position, item in enumerate(items) if item}
    if all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
        if outside := [int(item) for item in items if not 0 <= item < n_features]:
            raise ValueError(f"categorical_features has the positions {outside}, outside 0 to {n_features - 1}.")
        return set(map(int, items))
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"{_ACCEPTED}, not {wanted!r}.")
    if columns is None:
        raise ValueError("categorical_features has names, but X has no column names. Give positions or a mask.")
    position_of = _positions_by_label(columns)
    if unknown := [item for item in items if item not in position_of]:
        raise ValueError(f"categorical_features names {_listed(unknown)}, but the columns of X are {_listed(columns)}.")
    return {position_of[item] for item in items}


def locate_features(frame: Frame, schema: Schema) -> Indices:
    """The position in the frame of each of the schema's features."""
    if frame.columns is not None and schema.columns is not None and frame.columns != schema.columns:
        position_of = _positions_by_label(frame.columns)
        missing = [label for label in schema.columns if label not in position_of]
        if not missing:
            return np.array([position_of[label] for label in schema.columns])
        if not (_is_unlabelled(frame) or _is_unlabelled(schema)):
            raise ValueError(f"X lacks columns that the model was fitted on: {_listed(missing)}.")
    check_width(frame.shape[1], schema)
    return np.arange(schema.n_features)


def check_width(n_features: int, schema: Schema) -> None:
    if n_features != schema.n_features:
        raise ValueError(
            f"X has {n_features} features, but treeforge is expecting {schema.n_features} features as input."
        )


def _is_unlabelled(table: Frame | Schema) -> bool:
    """Whether the labels are only the 0, 1, 2... that pandas gives to an array's columns."""
    return not table.has_names and all(label == str(position) for position, label in enumerate(table.columns or ()))


def _positions_by_label(columns: tuple[str, ...]) -> dict[str, int]:
    return dict(zip(columns, range(len(columns)), strict=True))


def _listed(labels: list[str] | tuple[str, ...], most: int = 20) -> str:
    shown = ", ".join(repr(str(label)) for label in labels[:most])
    return f"{shown} and {len(labels) - most} more" if len(labels) > most else shown
