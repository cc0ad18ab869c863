"""A forest from partitions that no one machine holds together."""

from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

from treeforge._estimators.base import is_forest, plan_fit, with_fit
from treeforge._estimators.base_forest import Forest
from treeforge._kernels.table.layout import MAX_ROWS
from treeforge._model.fitted import Fitted
from treeforge._training.backends import show_progress
from treeforge._training.cluster import keeping_a_worker
from treeforge._training.settings import Arguments
from treeforge.dask._memory import find_capacity
from treeforge.dask._partitions import Partitions, require_dask
from treeforge.dask._samples import count_draws, plan_groups
from treeforge.dask._scheduling import Job, grow_groups
from treeforge.dask._survey import survey

AnyForest = TypeVar("AnyForest", bound=Forest)


def fit(
    forest: AnyForest, X: Any, y: Any = None, sample_weight: Any = None, *, sample_rows: int | None = None
) -> AnyForest:
    """Return a fitted clone of `forest`, grown on the cluster of the current `distributed.Client`.

    Each group of trees grows on its own random sample of all partitions. The result is an ordinary forest, but has no
    out-of-bag features.

    Parameters
    ----------
    forest : a treeforge forest
        It stays as it is.
    X, y : Dask arrays or data frames
        Their partitions hold the same rows, unless both are arrays with known chunk sizes. An isolation forest takes
        no `y`.
    sample_weight : Dask array or series, or None
        A weight for each row, partitioned like `y`. Rows of weight zero enter no sample.
    sample_rows : int or None
        The rows in a sample. None is as many as the smallest worker's memory allows. The result has the number as
        `sample_rows_`; with equal `random_state`, partitions and `sample_rows`, every cluster grows the same forest.
    """
    distributed = require_dask("distributed")
    arguments, clone = _plan(forest, sample_rows), forest.__sklearn_clone__()
    partitions, client = Partitions(X, y, sample_weight), distributed.default_client()

    with keeping_a_worker(client):
        layout, lengths = survey(client, partitions, arguments)
        n_rows, capacity, seeds = sum(lengths), find_capacity(client, layout), arguments.draw_seeds()
        sample_rows = min(int(sample_rows or capacity.working), n_rows)
        arguments = replace(arguments, max_samples=count_draws(arguments, n_rows, sample_rows))
        arguments = arguments.for_rows(layout.task, sample_rows)
        layout = replace(layout, task=arguments.task)
        job = Job(client, partitions, lengths, layout, arguments, seeds)
        with show_progress(len(seeds), arguments.verbose) as on_tree:
            trees = grow_groups(job, plan_groups(lengths, sample_rows, len(seeds)), capacity, on_tree)
    return with_fit(
        clone, Fitted(layout.task, layout.schema, tuple(trees), seeds, arguments.tree, sample_rows=sample_rows)
    )


def _plan(forest: Any, sample_rows: Any) -> Arguments:
    if not is_forest(forest):
        raise TypeError(f"treeforge.dask.fit takes a treeforge forest, not a {type(forest).__name__}.")
    arguments = plan_fit(forest)
    arguments.task.require("treeforge.dask.fit")
    if arguments.oob_score:
        raise ValueError("oob_score cannot go together with a fit on partitions. Score rows that you held out instead.")
    if arguments.warm_start and forest.__sklearn_is_fitted__():
        raise ValueError("warm_start cannot go together with a fit on partitions. Fit the new trees, and merge.")
    is_count = isinstance(sample_rows, Integral) and not isinstance(sample_rows, bool)
    if sample_rows is not None and not (is_count and 1 <= sample_rows <= MAX_ROWS):
        raise ValueError(f"sample_rows must be None or an int from 1 to {MAX_ROWS:,}, not {sample_rows!r}.")
    return arguments
