"""The way in for a survival model's y: whether each row had the event, and when it did or was last seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column
from treeforge._data.frames import as_frame, is_records
from treeforge._data.kinds import require_numbers
from treeforge._data.targets import read_columns

NAMES = ("event", "time")


def read_outcomes(y: Any, n_rows: int) -> NDArray[np.float64]:
    """Of shape (rows, 2): one for an event or zero for a censored row, and the time."""
    events, times = _find_columns(y, n_rows)
    outcomes = np.stack([require_numbers(events), require_numbers(times)], axis=1, dtype=np.float64) + 0.0  # no -0.0
    event, time = outcomes.T
    _require((event == 0) | (event == 1), event, f"{events.name} must be True or 1 for an event, and else False or 0")
    _require((time >= 0) & (time < np.inf), time, f"{times.name} must hold times that are finite and not negative")
    return outcomes


def _find_columns(y: Any, n_rows: int) -> list[Column]:
    if isinstance(y, np.ndarray) and y.dtype.names:
        names = NAMES if set(NAMES) <= set(y.dtype.names) else y.dtype.names
        if len(names) == 2:
            return [_read_part(y[name], f"Field {name!r} of y", n_rows) for name in names]
        found = f"It has the fields {list(names)}."
    elif isinstance(y, Mapping):
        if set(NAMES) <= set(y):
            return [_read_part(y[name], f"y[{name!r}]", n_rows) for name in NAMES]
        found = f"It has the keys {list(y)}."
    elif hasattr(type(y), "columns") or is_records(y):
        frame = as_frame(y, "y")
        labels = frame.columns or ()
        if frame.shape[0] != n_rows:
            raise ValueError(f"X has {n_rows} rows but y has {frame.shape[0]}; they must be equally long.")
        if set(NAMES) <= set(labels):
            return [frame.column(labels.index(name)) for name in NAMES]
        found = f"It has the columns {list(labels)}."
    else:
        found = "It is None." if y is None else f"It is a plain {type(y).__name__}, which does not say which is which."
    raise ValueError(
        "y must be a table with the columns 'event' and 'time', or a structured array whose first field is the event "
        f"and whose second is the time. {found}"
    )


def _read_part(values: Any, name: str, n_rows: int) -> Column:
    column, *others = read_columns(values, name, n_rows)
    if others:
        raise ValueError(f"{name} must have one value a row, but it has {1 + len(others)}.")
    return column


def _require(valid: NDArray[np.bool_], values: NDArray[np.float64], rule: str) -> None:
    if not valid.all():
        row = valid.argmin()
        raise ValueError(f"{rule}, but it is {'missing' if np.isnan(values[row]) else values[row]} in row {row}.")
