"""What a kind of forest must say about itself. `treeforge._tasks` has one module for each kind.

A leaf votes with a number for each slot: one for each class of each output, or one for each value that it predicts. A
forest's prediction follows from the mean of its trees' votes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.common.buffer import Buffer
from treeforge._kernels.grow.criteria import base
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Strategy
from treeforge._kernels.predict.votes import Votes
from treeforge._kernels.table.layout import Targets
from treeforge._kernels.tree.arrays import Leaves
from treeforge._model.tree import Tree
from treeforge._sampling.sampler import Bag

Floats: TypeAlias = NDArray[np.float64]
Fields: TypeAlias = tuple[Buffer | NDArray[Any], ...]  # of a record of arrays, in their order
Classes: TypeAlias = tuple[NDArray[Any], ...]  # the sorted labels of each output


class MismatchError(ValueError):
    """Two fits cannot go together. The message completes "They differ in the ..."."""


@dataclass(frozen=True)
class Criterion:
    """All that the Python layer knows of a way to score splits."""

    name: str
    kernel: Callable[..., base.Criterion]
    aliases: tuple[str, ...] = ()
    keeps_nodes: bool = False  # an inner node's value and impurity do not follow from its leaves, so they are stored
    # Refuses targets that it cannot score, given the rows' weights.
    check_targets: Callable[[Targets, Floats | None], None] = lambda targets, weights: None
    # Whether it measures deviance (entropy, Poisson) rather than squared distance (gini, squared error).
    is_deviance: bool = False


@dataclass(frozen=True, eq=False)
class Task(StaysAligned, ABC):
    """An estimator makes one from its arguments. Reading y gives another, which also knows the outputs."""

    name: ClassVar[str]  # in a model file, and in refusals
    score_name: ClassVar[str] = "score"  # what `score` measures, for a picture
    criteria: ClassVar[tuple[Criterion, ...]]  # the default comes first
    leaf_type: ClassVar[type[Leaves]]
    unsupported: ClassVar[frozenset[str]] = frozenset()  # the functions and arguments that cannot apply
    # What a picture calls a prediction, and a vote if `finish` makes the one from the other. SHAP values explain votes.
    prediction_name: ClassVar[str] = "prediction"
    vote_name: ClassVar[str | None] = None

    classes: Classes = ()  # empty where the slots are plain numbers

    @property
    @abstractmethod
    def widths(self) -> tuple[int, ...]:
        """The slots of each output."""

    @property
    def n_outputs(self) -> int:
        return len(self.widths)

    @property
    def n_slots(self) -> int:
        return sum(self.widths)

    @property
    def shown_classes(self) -> Classes:
        """The labels that a picture should show."""
        return self.classes

    @classmethod
    def find_criterion(cls, name: str) -> Criterion:
        return {name: each for each in cls.criteria for name in (each.name, *each.aliases)}[name]

    def require(self, feature: str) -> None:
        """Refuse a function or an argument, by its name, if it cannot apply."""
        if feature in self.unsupported:
            raise ValueError(f"{feature} does not apply to a model for {self.name}.")

    # Reading targets

    @abstractmethod
    def read_targets(self, y: Any, n_rows: int) -> tuple[Self, Targets]:
        """The task for this y, and y as its criteria read it."""

    def conform(self, targets: Targets, known: Self) -> tuple[Self, Targets]:
        """This task and its targets with the outputs of a `known` one, or a MismatchError."""
        self.check_alike(known)
        return self, targets

    def weigh_rows(self, targets: Targets, weights: Floats | None) -> Floats | None:
        """The weights that the sampler is given, from the user's."""
        return weights

    # Growing a tree

    def weigh_bag(self, bag: Bag, targets: Targets) -> Bag:
        """The weights that a tree grows with, from the sampler's."""
        return bag

    @abstractmethod
    def start_criterion(self, criterion: Criterion, targets: Targets, strategy: Strategy) -> base.Criterion:
        """One thread's kernel."""

    @abstractmethod
    def list_leaves(self, grower: Grower, n_rows: Buffer) -> Fields:
        """Of `leaf_type`, for the tree that has just grown, whose leaves have these numbers of rows."""

    def merge_leaves(self, tree: Tree, is_leaf: NDArray[np.bool_]) -> Leaves:
        """The leaves of the tree when pruning has made leaves of these nodes."""
        raise ValueError(f"Pruning does not apply to a model for {self.name}.")

    @property
    def applies_trees(self) -> bool:
        """Whether `fill_leaves` calls `apply`."""
        return False

    def fill_leaves(self, tree: Tree, bag: Bag, targets: Targets, apply: Callable[[], NDArray[np.intp]]) -> Tree:
        """The last step, after pruning. `apply` gives the leaf's node for each training row."""
        return tree

    # Predicting

    @abstractmethod
    def collect_votes(self, trees: Sequence[Tree]) -> Votes:
        """What the leaves predict. Predictions, explanations and conversions all take it from here."""

    def list_votes(self, tree: Tree) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
        """The leaf, slot and value of each vote, leaf after leaf. A slot without one has zero."""
        return self.collect_votes([tree]).list_votes(0)

    def tabulate_votes(self, tree: Tree) -> Floats:
        """The same, of shape (leaves, slots)."""
        table = np.zeros((tree.n_leaves, self.n_slots))
        leaf, slot, value = self.list_votes(tree)
        table[leaf, slot] = value
        return table

    def finish(self, means: Floats) -> Floats:
        """The predictions, from the trees' mean votes. The slots are the last axis."""
        return means

    def finish_in_onnx(self, add: Callable[..., str], means: str) -> dict[str, tuple[str, type]]:
        """The outputs of a model without classes, by name, with their types. `add` writes an operator."""
        return {"prediction": (means, np.float64)}

    @abstractmethod
    def arrange(self, values: Floats) -> Any:
        """An array whose last axis is that of the predictions, as users get it: in parts, or without that axis."""

    def decide(self, predictions: Floats) -> Targets:
        """Predictions in the form of the targets, for scoring."""
        return predictions

    @abstractmethod
    def score(self, targets: Targets, decisions: Targets, weights: Floats | None = None) -> float:
        """The default score, of which more is better. The weights are positive."""

    def measure_losses(
        self, targets: Targets, weights: Floats | None
    ) -> tuple[Floats, Callable[[Tree], Floats], bool] | None:
        """For permutation importance: the targets, and a function for a tree's leaves, in units in which the score
        falls by the mean loss. The flag says whether a loss is a wrong class, rather than a squared error.

        None if the score is no mean over the rows. It is then called for each tree and feature.
        """
        return None

    # Describing nodes

    @abstractmethod
    def weigh_nodes(self, tree: Tree) -> Floats:
        """The weight of each node's rows."""

    @abstractmethod
    def node_values(self, tree: Tree) -> Floats:
        """`tree_.value`, of shape (nodes, outputs, slots of the widest output)."""

    def values_at(self, tree: Tree, nodes: NDArray[np.intp]) -> Floats:
        """The rows of `node_values` for some distinct nodes. A task with many slots should not make the others."""
        return self.node_values(tree)[nodes]

    @abstractmethod
    def node_impurities(self, tree: Tree) -> Floats:
        """`tree_.impurity`."""

    def node_gains(self, tree: Tree, any_unit: bool = False) -> Floats:
        """By how much each node's split lowers the whole tree's impurity. `any_unit` allows a common factor."""
        self.require("feature_importances_")
        weights, splits = self.weigh_nodes(tree), tree.split_nodes()
        costs = shares_of(weights) * self.node_impurities(tree)
        gains = costs[splits] - costs[splits + 1] - costs[tree.right_children()[splits]]
        return tree.spread(np.maximum(gains, 0), splits)

    # Joining fits

    def check_alike(self, other: Self) -> None:
        """Raise a MismatchError unless the trees of both can predict together."""
        if other.name != self.name:
            raise MismatchError(f"task: {other.name}, not {self.name}")
        if other.n_outputs != self.n_outputs:
            raise MismatchError("number of outputs")

    def unite(self, tasks: Sequence[Self]) -> Self:
        """This task with the outputs of all these, which were read apart; or a MismatchError."""
        for task in tasks:
            self.check_alike(task)
        return self

    def adopt_trees(self, trees: Sequence[Tree], source: Self) -> Sequence[Tree]:
        """The trees of one of the tasks that this one unites, with this one's slots."""
        return trees

    def for_member(self) -> Self:
        """The task of a forest's tree as a model of its own."""
        return self

    # Storing

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What it has learnt of the targets, as plain data."""

    @classmethod
    @abstractmethod
    def restore(cls, stored: Any) -> Self:
        """From what `describe` gave, which must not be trusted."""

    def check_tree(self, tree: Tree) -> None:
        """Refuse a stored tree that is sound in itself, but that this task could not have grown."""


def shares_of(weights: Floats) -> Floats:
    """Each node's share of the root's weight. None underflows to 0, which would make NaN of an error that overflows."""
    shares: Floats = np.maximum(weights / weights[0], np.finfo(float).smallest_subnormal)
    return shares
