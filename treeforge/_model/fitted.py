"""Everything that a fit leaves behind, as one immutable value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._data.union import schema_difference
from treeforge._model.intervals import Calibration
from treeforge._model.predictor import Predictor
from treeforge._model.task import MismatchError, Task
from treeforge._model.tree import Tree
from treeforge._model.view import TreeView
from treeforge._parallel import Derived
from treeforge._sampling.sampler import Sampler


@dataclass(frozen=True, eq=False)
class TreeArguments:
    """Checked, but still as the user gave them. An estimator that lacks one has the default."""

    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = None

    def count_features(self, n_features: int) -> int:
        """How many features a node may draw."""
        wanted = self.max_features
        if wanted is None:
            return n_features
        if isinstance(wanted, str):
            return max(1, math.isqrt(n_features) if wanted == "sqrt" else n_features.bit_length() - 1)
        return min(int(wanted), n_features) if isinstance(wanted, Integral) else max(1, int(wanted * n_features))


@dataclass(frozen=True, slots=True, eq=False)
class Bags:
    """With a tree's seed, what it takes to draw that tree's rows again, and to know the data they were drawn from."""

    sampler: Sampler
    fingerprint: int

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Bags) and self.fingerprint == other.fingerprint and self.sampler.draws_like(other.sampler)
        )


@dataclass(frozen=True, slots=True, eq=False)
class OutOfBag:
    prediction: NDArray[np.float64]  # the mean votes, of shape (rows, slots); NaN for a row that is in every bag
    score: float
    calibration: Calibration | None = None  # of intervals, if the trees keep their targets


@dataclass(frozen=True, slots=True, eq=False)
class Fitted:
    """A fitted tree or forest. `dataclasses.replace` gives an altered one, from which nothing is derived yet."""

    task: Task
    schema: Schema
    trees: tuple[Tree, ...]
    seeds: tuple[int, ...]  # for each tree
    tree_arguments: TreeArguments
    bags: Bags | None = None  # None unless all trees are known to be drawn in one way from one table
    out_of_bag: OutOfBag | None = None
    sample_rows: int | None = None  # after a fit on partitions: the rows in the sample that each tree grew on
    derived: Derived = field(init=False, repr=False, default_factory=Derived)

    def predictor(self, n_jobs: int | None) -> Predictor:
        """The predictor that all threads share. The first caller's `n_jobs` is used to pack it."""
        return self.derived.get(
            "predictor", lambda: Predictor(self.trees, self.schema.n_features, self.task.collect_votes, n_jobs)
        )

    def view(self, index: int = 0) -> TreeView:
        """A new view of one tree. It keeps the arrays that are read from it."""
        return TreeView(self.trees[index], self.task, self.schema.n_features, self.schema.levels)

    def known_bags(self, feature: str) -> Bags:
        """The bags, or a refusal of the `feature` that needs them."""
        if self.bags is None:
            raise ValueError(
                f"{feature} needs to know the rows that each tree drew, and this forest does not: its trees were "
                "converted, merged, fitted on partitions, or grown on different data or with different sampling."
            )
        return self.bags

    def member(self, index: int) -> "Fitted":
        """One of a forest's trees as a model of its own."""
        trees, seeds = (self.trees[index],), (self.seeds[index],)
        return replace(self, task=self.task.for_member(), trees=trees, seeds=seeds, out_of_bag=None)

    def with_trees_of(self, parts: Sequence["Fitted"]) -> "Fitted":
        """This forest with the trees of `parts` in place of its own. None of them may differ from it."""
        return replace(
            self,
            trees=tuple(tree for part in parts for tree in part.trees),
            seeds=tuple(seed for part in parts for seed in part.seeds),
            bags=parts[0].bags if all(part.bags == parts[0].bags for part in parts) else None,
            out_of_bag=None,
            sample_rows=parts[0].sample_rows if len({part.sample_rows for part in parts}) == 1 else None,
        )

    def check_alike(self, other: "Fitted") -> None:
        """Raise a MismatchError unless the trees of both can predict together."""
        if difference := schema_difference(self.schema, other.schema):
            raise MismatchError(difference)
        self.task.check_alike(other.task)
