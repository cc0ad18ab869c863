"""What the workers do: cut rows from the partitions, join them into samples, and grow trees on those.

A load is the samples that one worker holds at a time.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.tables import read_table
from treeforge._data.targets import read_some_weights
from treeforge._kernels.table.layout import Dense, Targets
from treeforge._model.task import MismatchError
from treeforge._model.tree import Tree
from treeforge._training.builder import TrainingSet, TreePlan, build_trees, plan_trees
from treeforge._training.settings import Arguments
from treeforge.dask._samples import pick_rows
from treeforge.dask._survey import Layout, errors_in

Piece: TypeAlias = tuple[NDArray[Any], ...]  # some rows' features, their targets, and their weights if there are any

_CHANGED = "A partition differs from one computation to the next. Persist X and y, or write them to files first."


def cut(
    X: Any,
    y: Any,
    sample_weight: Any,
    layout: Layout,
    *,
    n_rows: int,
    seed: Sequence[int],
    runs: list[list[tuple[int, int]]],
) -> list[list[Piece]]:
    """From one partition, a piece for each sample of each load. `runs` has their starts and counts."""
    weights = read_some_weights(sample_weight, len(X))
    usable = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
    if len(usable) != n_rows:
        raise ValueError(_CHANGED)
    table, targets = read_table(X, layout.schema), _read_targets(y, len(X), layout)
    assert isinstance(table, Dense)
    shuffled = np.random.default_rng(seed).permutation(usable)

    def take(rows: NDArray[np.int64]) -> Piece:
        piece = np.concatenate([block[rows] for block in table.blocks], axis=1), targets[rows]
        return piece if weights is None else (*piece, weights[rows])

    return [[take(pick_rows(shuffled, *run)) for run in of_load] for of_load in runs]


def join(
    pieces: list[list[Piece]], *, layout: Layout, arguments: Arguments, n_threads: int, n_trees: int
) -> list[TreePlan]:
    """One load, from what each partition gave to it. About `n_trees` will grow on each of its samples."""
    with errors_in("one of the samples"):
        samples = (_join_sample(of_sample, layout, arguments) for of_sample in zip(*pieces, strict=True))
        return [plan_trees(arguments, sample, n_threads, n_trees) for sample in samples]


def grow(load: list[TreePlan], index: int, seeds: Sequence[int]) -> list[Tree]:
    return build_trees(load[index], seeds)


def _read_targets(y: Any, n_rows: int, layout: Layout) -> Targets:
    task, targets = layout.task.read_targets(y, n_rows)
    try:
        return task.conform(targets, layout.task)[1]
    except MismatchError:
        raise ValueError(_CHANGED) from None


def _join_sample(pieces: Sequence[Piece], layout: Layout, arguments: Arguments) -> TrainingSet:
    features, targets, *weights = map(np.concatenate, zip(*pieces, strict=True))
    table, targets = Dense((features,), features.shape), np.ascontiguousarray(targets)
    row_weights = layout.task.weigh_rows(targets, weights[0] if weights else None)
    sampler = arguments.plan_sampler(len(targets), row_weights, targets if layout.task.classes else None)
    return TrainingSet(table, layout.schema, layout.task, targets, sampler)
