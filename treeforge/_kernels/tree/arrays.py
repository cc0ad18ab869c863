"""The arrays that make up one tree. Everything else about it is derived from these."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned

LEAF = -2


@dataclass(frozen=True, slots=True)
class Routing(StaysAligned):
    """The nodes in preorder, so a left child follows its parent and the shape needs no child indices.

    A categorical split has a NaN threshold and lists, ascending, the levels that do not go with the
    missing values. All other levels do.
    """

    feature: NDArray[np.int32]  # for each node; LEAF at a leaf
    threshold: NDArray[np.float64]  # for each split
    missing_left: NDArray[np.uint8]  # for each split
    n_levels: NDArray[np.int32]  # for each categorical split: the length of its run in `levels`
    levels: NDArray[np.int32]

    @property
    def is_categorical(self) -> NDArray[np.bool_]:
        """For each split."""
        return np.isnan(self.threshold)


@dataclass(frozen=True, slots=True)
class ClassLeaves(StaysAligned):
    """The non-zero class weights of each leaf. A slot is a class number plus the classes of all earlier outputs."""

    n_rows: NDArray[np.int32]  # for each leaf
    n_entries: NDArray[np.int32]  # for each leaf: the length of its run in `slot` and `weight`
    slot: NDArray[np.int32]  # ascending within a leaf
    weight: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class ValueLeaves(StaysAligned):
    """The numbers that each leaf predicts."""

    n_rows: NDArray[np.int32]
    weight: NDArray[np.float64]
    value: NDArray[np.float64]  # (leaves, slots): for a regressor, each output's mean or median
    impurity: NDArray[np.float64]  # averaged over the outputs


@dataclass(frozen=True, slots=True)
class SurvivalLeaves(StaysAligned):
    """Each leaf's risk, and a step of its curves for each time at which one of its rows had the event."""

    n_rows: NDArray[np.int32]
    weight: NDArray[np.float64]
    risk: NDArray[np.float64]
    n_steps: NDArray[np.int32]  # for each leaf: the length of its run in `time` and `hazard`
    time: NDArray[np.int32]  # a position among the model's event times; ascending within a leaf
    hazard: NDArray[np.float64]  # the share of the weight at risk that had the event then


Leaves: TypeAlias = ClassLeaves | ValueLeaves | SurvivalLeaves


@dataclass(frozen=True, slots=True)
class LeafTargets(StaysAligned):
    """The training rows in each leaf, leaf after leaf: each leaf has a run of its `n_rows`."""

    value: NDArray[np.float64]  # (rows, outputs)
    weight: NDArray[np.float64]  # positive: how often the row was drawn or, without a bootstrap, its weight
