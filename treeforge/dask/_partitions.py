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
    """The partitions of X, each with its rows of y. They are computed anew for each pass, and never kept."""

    def __init__(self, X: Any, y: Any) -> None:
        X, y = in_whole_rows(X, "X"), in_whole_rows(y, "y", (1, 2))
        if _has_known_length(X) and _has_known_length(y):
            if len(X) != len(y):
                raise ValueError(f"X has {len(X)} rows but y has {len(y)}; they must be equally long.")
            y = y.rechunk({0: X.chunks[0]})
        self._X, self._y = _delay(X), _delay(y)
        if len(self._X) != len(self._y):
            raise ValueError(
                f"X has {len(self._X)} partitions but y has {len(self._y)}. Take both from one data frame, or pass "
                "arrays whose chunk sizes are known."
            )

    def __len__(self) -> int:
        return len(self._X)

    def map(self, client: Any, name: str, tasks: Mapping[int, Callable[..., Any]], shared: Any) -> list[Any]:
        """For each index and function, a future of `function(X, y, shared)` on that partition."""
        name = f"{name}-{uuid.uuid4().hex}"
        calls = {(name, at): (task, self._X[at].key, self._y[at].key, f"shared-{name}") for at, task in tasks.items()}
        layer = calls | {f"shared-{name}": (require_dask("dask.core").literal(shared),)}
        graph = require_dask("dask.highlevelgraph").HighLevelGraph.from_collections(
            name, layer, dependencies=[self._X[0], self._y[0]]
        )
        return list(client.get(graph, list(calls), sync=False))


def _has_known_length(data: Any) -> bool:
    return not is_frame(data) and isinstance(data.shape[0], int)


def _delay(data: Any) -> list[Any]:
    """Dask's optimizer would join partitions by how many columns they have, and so differently for X and y."""
    parts = data.to_delayed(optimize_graph=False)
    return list(parts if is_frame(data) else parts.ravel())
