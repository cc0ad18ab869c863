"""Keeping arrays fit for the kernels on their way between processes."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True)
class StaysAligned:
    """A record whose arrays are aligned after unpickling. Dask rebuilds an array wherever it lay in the message.

    Only the fields are pickled, so cached properties stay behind.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), {field.name: getattr(self, field.name) for field in fields(self)})


def _rebuild(kind: type[StaysAligned], values: dict[str, Any]) -> StaysAligned:
    return kind(**{name: _align(value) for name, value in values.items()})


def _align(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_align, value))
    return value.copy("K") if isinstance(value, np.ndarray) and not value.flags.aligned else value
