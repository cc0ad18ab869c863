"""Dask's arrays and data frames, as runs of whole rows."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from treeforge._data.series import is_instance
from treeforge._extras import require


def require_dask(module: str) -> Any:
    return require(module, "treeforge.dask", "treeforge[dask]")


def is_frame(data: Any) -> bool:
    return is_instance(data, "dask.dataframe", "DataFrame", "Series")


def in_whole_rows(data: Any, name: str, dimensions: tuple[int, ...] = (2,)) -> Any:
    """The collection, with no row cut in two."""
    if not (is_frame(data) or is_instance(data, "dask.array", "Array")):
        raise TypeError(
            f"{name} must be a Dask array or data frame, not a {type(data).__module__}.{type(data).__name__}. "
            "For data in memory, use the estimator's own methods."
        )
    if data.ndim not in dimensions:
        raise ValueError(f"{name} must have {' or '.join(map(str, dimensions))} dimensions, but it has {data.ndim}.")
    return data if is_frame(data) or data.numblocks[1:] in ((), (1,)) else data.rechunk({1: -1})


class Partitions:
    """The partitions of X, each with its rows of y and its weights. They are computed anew for each pass."""

    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        X = in_whole_rows(X, "X")
        self._X = _delay(X)
        self._y = None if y is None else self._align(y, "y", (1, 2), X)
        self._weights = None if sample_weight is None else self._align(sample_weight, "sample_weight", (1,), X)

    def __len__(self) -> int:
        return len(self._X)

    def map(self, client: Any, name: str, tasks: Mapping[int, Callable[..., Any]], shared: Any) -> list[Any]:
        """For each index and function, a future of `function(X, y, sample_weight, shared)` on that partition."""
        name, inputs = f"{name}-{uuid.uuid4().hex}", (self._X, self._y, self._weights)
        calls = {
            (name, at): (task, *(parts and parts[at].key for parts in inputs), f"shared-{name}")
            for at, task in tasks.items()
        }
        layer = calls | {f"shared-{name}": (require_dask("dask.core").literal(shared),)}
        graph = require_dask("dask.highlevelgraph").HighLevelGraph.from_collections(
            name, layer, dependencies=[parts[0] for parts in inputs if parts]
        )
        return list(client.get(graph, list(calls), sync=False))

    def _align(self, data: Any, name: str, dimensions: tuple[int, ...], X: Any) -> list[Any]:
        """The parts of `data` that go with the partitions of X."""
        data = in_whole_rows(data, name, dimensions)
        if _has_known_length(X) and _has_known_length(data):
            if len(X) != len(data):
                raise ValueError(f"X has {len(X)} rows but {name} has {len(data)}; they must be equally long.")
            data = data.rechunk({0: X.chunks[0]})
        if len(parts := _delay(data)) != len(self):
            raise ValueError(
                f"X has {len(self)} partitions but {name} has {len(parts)}. Take both from one data frame, or "
                "pass arrays whose chunk sizes are known."
            )
        return parts


def _has_known_length(data: Any) -> bool:
    return not is_frame(data) and isinstance(data.shape[0], int)


def _delay(data: Any) -> list[Any]:
    """Dask's optimizer would join partitions by how many columns they have, and so differently for X and y."""
    parts = data.to_delayed(optimize_graph=False)
    return list(parts if is_frame(data) else parts.ravel())
