"""What the workers do: cut rows from the partitions, join them into samples, and grow trees on those.

A load is the samples that one worker holds at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.tables import read_table
from treeforge._data.targets import read_labels, read_values
from treeforge._data.union import unite_classes
from treeforge._kernels.table.layout import Dense, Labels, Targets
from treeforge._kernels.tree.arrays import TreeArrays
from treeforge._training.fitting import TrainingSet, check_counts, finish_trees, weigh_classes
from treeforge._training.growing import grow_batch
from treeforge._training.nursery import Nursery, count_bytes, prepare
from treeforge._training.plan import Arguments, count_weighted_rows, plan_sampling, plan_settings
from treeforge.dask._samples import pick_rows
from treeforge.dask._survey import SUBJECT, Layout, errors_in

Piece: TypeAlias = tuple[NDArray[Any], NDArray[Any]]  # some rows' features, and their class numbers or targets

_CHANGED = "A partition differs from one computation to the next. Persist X and y, or write them to files first."


@dataclass(frozen=True)
class Sample:
    arguments: Arguments
    data: TrainingSet
    nursery: Nursery

    def __sizeof__(self) -> int:
        return count_bytes(self.nursery)


def cut(
    X: Any, y: Any, layout: Layout, *, n_rows: int, seed: Sequence[int], runs: list[list[tuple[int, int]]]
) -> list[list[Piece]]:
    """From one partition, a piece for each sample of each load. `runs` has their starts and counts."""
    if len(X) != n_rows:
        raise ValueError(_CHANGED)
    table, targets = read_table(X, layout.schema), _read_targets(y, n_rows, layout)
    assert isinstance(table, Dense)
    shuffled = np.random.default_rng(seed).permutation(n_rows)

    def take(rows: NDArray[np.int64]) -> Piece:
        return np.concatenate([block[rows] for block in table.blocks], axis=1), targets[rows]

    return [[take(pick_rows(shuffled, *run)) for run in of_load] for of_load in runs]


def join(pieces: list[list[Piece]], *, layout: Layout, arguments: Arguments, n_threads: int) -> list[Sample]:
    """One load, from what each partition gave to it."""
    with errors_in("one of the samples"):
        return [_make_sample(of_sample, layout, arguments, n_threads) for of_sample in zip(*pieces, strict=True)]


def grow(load: list[Sample], index: int, seeds: Sequence[int]) -> list[TreeArrays]:
    sample, nursery = load[index], load[index].nursery
    grown = grow_batch(nursery, seeds)
    trees = finish_trees(sample.arguments, sample.data, nursery.settings, nursery.sampling, seeds, grown)
    return [tree.arrays for tree in trees]


def _read_targets(y: Any, n_rows: int, layout: Layout) -> NDArray[Any]:
    if layout.classes is None:
        return read_values(y, n_rows)
    labels, classes = read_labels(y, n_rows)
    for codes, found, known in zip(labels.codes.T, classes, layout.classes, strict=True):
        united, (_, numbers) = unite_classes([known, found], SUBJECT)
        if len(united) > len(known):
            raise ValueError(_CHANGED)
        codes[:] = numbers[codes]
    return labels.codes


def _make_sample(pieces: Sequence[Piece], layout: Layout, arguments: Arguments, n_threads: int) -> Sample:
    features, y = map(np.concatenate, zip(*pieces, strict=True))
    table, y = Dense((features,), features.shape), np.ascontiguousarray(y)
    targets: Targets = y
    weights = None
    if layout.classes:
        targets = Labels(y, tuple(map(len, layout.classes)))
        weights = weigh_classes(arguments, targets, list(layout.classes), None)
    elif arguments["criterion"] == "poisson":
        check_counts(y, None)
    settings = plan_settings(arguments, layout.schema, targets, count_weighted_rows(len(y), weights))
    nursery = prepare(table, targets, settings, plan_sampling(arguments, len(y), weights), n_threads)
    return Sample(arguments, TrainingSet(table, layout.schema, targets, layout.classes, weights), nursery)
