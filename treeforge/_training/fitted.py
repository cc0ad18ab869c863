"""Everything that a fit leaves behind, as one immutable value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import NUMBER, Schema
from treeforge._model.predictor import Predictor
from treeforge._model.quantiles import QuantileForest
from treeforge._model.tree import Tree
from treeforge._parallel import count_threads
from treeforge._training.bags import Sampling

Classes: TypeAlias = tuple[NDArray[Any], ...]  # the sorted labels of each output


@dataclass(frozen=True, slots=True, eq=False)
class Bags:
    """With a tree's seed, what it takes to draw that tree's rows again, and to know the data they were drawn from."""

    sampling: Sampling
    fingerprint: int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bags):
            return NotImplemented
        ours, theirs = self.sampling, other.sampling
        return self.fingerprint == other.fingerprint and (
            ours is theirs or all(np.array_equal(getattr(ours, f.name), getattr(theirs, f.name)) for f in fields(ours))
        )


@dataclass(frozen=True, slots=True, eq=False)
class OutOfBag:
    prediction: NDArray[np.float64]  # (rows, slots); NaN for a row that is in every bag
    score: float


@dataclass(frozen=True, slots=True, eq=False)
class Fitted:
    """A fitted tree or forest. `dataclasses.replace` gives an altered one, which packs its own predictor."""

    schema: Schema
    classes: Classes | None  # None for regression
    trees: tuple[Tree, ...]
    seeds: tuple[int, ...]  # for each tree
    tree_arguments: Mapping[str, Any]  # those named in TREE_ARGUMENTS, as they were at the fit
    bags: Bags | None = None  # None unless all trees are known to be drawn in one way from one table
    out_of_bag: OutOfBag | None = None
    forest_classes: Classes | None = None  # a forest's member predicts class numbers; these are what they stand for
    sample_rows: int | None = None  # after a fit on partitions: the rows in the sample that each tree grew on

    _predictors: dict[bool, Predictor] = field(init=False, repr=False, default_factory=dict)
    _quantile_forests: list[QuantileForest] = field(init=False, repr=False, default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted, tuple(getattr(self, f.name) for f in fields(self) if f.init)

    def predictor(self, hard_voting: bool = False, n_jobs: int | None = None) -> Predictor:
        """Return the predictor that all threads share. The first caller's `n_jobs` is used to pack it."""
        if hard_voting not in self._predictors:
            predictor = Predictor(self.trees, hard_voting=hard_voting, n_threads=count_threads(n_jobs))
            self._predictors.setdefault(hard_voting, predictor)
        return self._predictors[hard_voting]

    def quantile_forest(self, n_jobs: int | None) -> QuantileForest:
        """Like `predictor`, for trees that have kept their targets."""
        if not self._quantile_forests:
            self._quantile_forests.append(QuantileForest(self.trees, self.predictor(False, n_jobs)))
        return self._quantile_forests[0]

    def known_bags(self, feature: str) -> Bags:
        """Return the bags, or refuse the `feature` that needs them."""
        if self.bags is None:
            raise ValueError(
                f"{feature} needs to know the rows that each tree drew, and this forest does not: its trees were "
                "converted, merged, fitted on partitions, or grown on different data or with different sampling."
            )
        return self.bags

    def member(self, index: int) -> "Fitted":
        """Return one of a forest's trees as a model of its own."""
        numbers = self.classes and tuple(np.arange(len(labels), dtype=np.float64) for labels in self.classes)
        trees, seeds = (self.trees[index],), (self.seeds[index],)
        return replace(self, classes=numbers, forest_classes=self.classes, trees=trees, seeds=seeds, out_of_bag=None)

    def with_trees_of(self, parts: Sequence["Fitted"]) -> "Fitted":
        """Return this forest with the trees of `parts` in place of its own. None of them may differ from it."""
        return replace(
            self,
            trees=tuple(tree for part in parts for tree in part.trees),
            seeds=tuple(seed for part in parts for seed in part.seeds),
            bags=parts[0].bags if all(part.bags == parts[0].bags for part in parts) else None,
            out_of_bag=None,
            sample_rows=parts[0].sample_rows if len({part.sample_rows for part in parts}) == 1 else None,
        )

    def difference_from(self, other: "Fitted") -> str | None:
        """Name what keeps the trees of the two from predicting together, if anything does."""
        if difference := schema_difference(self.schema, other.schema):
            return difference
        if self.trees[0].n_outputs != other.trees[0].n_outputs:
            return "number of outputs"
        if not _same_classes(self.forest_classes or self.classes, other.forest_classes or other.classes):
            return "classes"
        return None


def schema_difference(ours: Schema, theirs: Schema) -> str | None:
    """Name what the two read differently from a table, if there is anything."""
    if ours is theirs:
        return None
    if ours.n_features != theirs.n_features:
        return "number of features"
    if ours.columns and theirs.columns and ours.columns != theirs.columns:
        return "names or order of the features"
    for position in sorted(ours.encoded.keys() | theirs.encoded.keys()):
        our, their = ours.encoded.get(position, NUMBER), theirs.encoded.get(position, NUMBER)
        if (our.kind, our.ordered, our.index) != (their.kind, their.ordered, their.index):
            return f"type or levels of feature {ours.columns[position] if ours.columns else position!r}"
    return None


def _same_classes(ours: Classes | None, theirs: Classes | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
