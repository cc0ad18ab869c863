"""Predicting classes. A leaf holds the weight of each class, and votes with their shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require
from treeforge._data.targets import read_labels
from treeforge._data.union import unite_classes
from treeforge._kernels.common.buffer import Buffer
from treeforge._kernels.grow import to_arrays
from treeforge._kernels.grow.criteria import base
from treeforge._kernels.grow.criteria.entropy import Entropy
from treeforge._kernels.grow.criteria.gini import Gini
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Strategy
from treeforge._kernels.predict.votes import ClassVotes, Votes
from treeforge._kernels.table.layout import MAX_CLASSES, Targets
from treeforge._kernels.tree import preorder
from treeforge._kernels.tree.arrays import ClassLeaves
from treeforge._model.task import Classes, Criterion, Fields, Floats, MismatchError, Task
from treeforge._model.tree import Tree, order_runs
from treeforge._sampling.sampler import Bag
from treeforge._tasks.class_weights import apply_class_weight, balance_bag

FEW_ROWS = 500  # up to here, the number of numpy's calls counts for more than their speed


@dataclass(frozen=True, eq=False)
class Classification(Task):
    name = "classification"
    score_name = "accuracy"
    criteria = (Criterion("gini", Gini), Criterion("entropy", Entropy, aliases=("log_loss",), is_deviance=True))
    leaf_type = ClassLeaves
    prediction_name = "probability"

    forest_classes: Classes = ()  # a forest's member predicts class numbers; these are what they stand for
    class_weight: Any = None
    hard_voting: bool = False  # a leaf gives its whole vote to its first heaviest class

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes))

    @property
    def shown_classes(self) -> Classes:
        return self.forest_classes or self.classes

    def require(self, feature: str) -> None:
        if feature == "monotonic_cst" and max(self.widths) > 2:
            raise ValueError(f"monotonic_cst needs at most two classes, but y has {max(self.widths)}.")
        if feature == "oob_score" and self.n_outputs > 1 and max(self.widths) > 2:
            raise ValueError("oob_score cannot go together with several outputs that have more than two classes.")

    def read_targets(self, y: Any, n_rows: int) -> tuple[Self, Targets]:
        codes, classes = read_labels(y, n_rows)
        return replace(self, classes=classes), codes

    def conform(self, targets: Targets, known: Self) -> tuple[Self, Targets]:
        """The targets may lack some of the known classes."""
        Task.check_alike(self, known)
        columns = [numbers[codes] for numbers, codes in zip(known._number(self.classes), targets.T, strict=True)]
        return replace(self, classes=known.classes), np.column_stack(columns)

    def weigh_rows(self, targets: Targets, weights: Floats | None) -> Floats | None:
        if self.class_weight == "balanced_subsample":
            return weights
        return apply_class_weight(self.class_weight, targets, self.classes, weights)

    def weigh_bag(self, bag: Bag, targets: Targets) -> Bag:
        if self.class_weight != "balanced_subsample":
            return bag
        weights = balance_bag(bag.splitting, targets)
        return Bag(weights, weights)

    def start_criterion(self, criterion: Criterion, targets: Targets, strategy: Strategy) -> base.Criterion:
        slots = targets + self._first_slots if self.n_outputs > 1 else targets
        return criterion.kernel(slots, self.n_slots, strategy)

    def list_leaves(self, grower: Grower, n_rows: Buffer) -> Fields:
        return to_arrays.class_leaves(grower, n_rows)

    def merge_leaves(self, tree: Tree, is_leaf: NDArray[np.bool_]) -> ClassLeaves:
        leaves, n_slots = _leaves_of(tree), self.n_slots
        new_leaf = np.repeat(np.cumsum(is_leaf)[tree.leaf_nodes()] - 1, leaves.n_entries)
        entries, new_entry = np.unique(new_leaf * n_slots + leaves.slot, return_inverse=True)
        counts = tree.count_rows()[is_leaf], np.bincount(entries // n_slots), entries % n_slots
        n_rows, n_entries, slot = (array.astype(np.int32) for array in counts)
        return ClassLeaves(
            n_rows, n_entries, slot, np.bincount(new_entry, leaves.weight).astype(np.float64, copy=False)
        )

    def collect_votes(self, trees: Sequence[Tree]) -> Votes:
        return ClassVotes(list(map(self._clip_leaves, trees)), np.cumsum(self.widths, dtype=np.int64), self.hard_voting)

    def arrange(self, values: Floats) -> Any:
        """With several outputs, a list of one array for each."""
        return values if len(self.classes) == 1 else self.split_outputs(values)

    def split_outputs(self, values: Floats) -> list[Floats]:
        return np.split(values, self._first_slots[1:], axis=-1)

    def decide(self, predictions: Floats) -> Targets:
        return np.column_stack(list(map(find_largest, self.split_outputs(predictions))))

    def score(self, targets: Targets, decisions: Targets, weights: Floats | None = None) -> float:
        """The share of rows that are right in every output."""
        return float(np.average((targets == decisions).all(axis=1), weights=weights))

    def measure_losses(self, targets: Targets, weights: Floats | None) -> tuple[Floats, Callable[[Tree], Floats], bool]:
        def list_winners(tree: Tree) -> Floats:
            _, slots, _ = replace(self, hard_voting=True).list_votes(tree)
            return slots.reshape(tree.n_leaves, -1).astype(np.float64)

        return (targets + self._first_slots).astype(np.float64), list_winners, True

    def weigh_nodes(self, tree: Tree) -> Floats:
        leaves = _leaves_of(tree)
        of_first_output = np.where(leaves.slot < self.widths[0], leaves.weight, 0)
        return tree.sum_leaves(np.add.reduceat(of_first_output, np.cumsum(leaves.n_entries) - leaves.n_entries))

    def node_values(self, tree: Tree) -> Floats:
        return self.values_at(tree, np.arange(tree.n_nodes))

    def values_at(self, tree: Tree, nodes: NDArray[np.intp]) -> Floats:
        width = max(self.widths)
        if tree.node_value is not None:
            return np.stack([1 - tree.node_value[nodes], tree.node_value[nodes]], axis=2)[:, :, :width]
        leaves = _leaves_of(tree)
        padded = np.flatnonzero(np.arange(width) < np.array(self.widths)[:, None]).astype(np.int32)[leaves.slot]
        weights = preorder.class_weights(
            tree.right_children(), replace(leaves, slot=padded), nodes, self.n_outputs * width
        )
        shares = weights.reshape(len(nodes), self.n_outputs, width)
        shares /= shares.sum(axis=2, keepdims=True)
        return shares

    def node_impurities(self, tree: Tree) -> Floats:
        if tree.node_impurity is not None:
            return tree.node_impurity
        output_ends, is_entropy = (
            np.cumsum(self.widths, dtype=np.int64),
            self.find_criterion(tree.criterion).is_deviance,
        )
        return preorder.class_impurities(tree.right_children(), _leaves_of(tree), output_ends, is_entropy)

    def check_alike(self, other: Self) -> None:
        super().check_alike(other)
        if not all(map(np.array_equal, self.shown_classes, other.shown_classes)):
            raise MismatchError("classes")

    def unite(self, tasks: Sequence[Self]) -> Self:
        for task in tasks:
            Task.check_alike(self, task)
        outputs = zip(*(task.classes for task in tasks), strict=True)
        try:
            return replace(self, classes=tuple(unite_classes(lists)[0] for lists in outputs))
        except TypeError as error:
            raise MismatchError(f"type of their classes: {error}") from None

    def adopt_trees(self, trees: Sequence[Tree], source: Self) -> Sequence[Tree]:
        if max(self.widths) > 2 and any(tree.node_value is not None for tree in trees):
            raise MismatchError(f"classes: there are {self.widths[0]} classes in all, and monotonic_cst allows two")
        slots = np.concatenate(list(map(np.add, self._number(source.classes), self._first_slots)))
        return [_renumber_slots(tree, slots) for tree in trees]

    def for_member(self) -> Self:
        numbers = tuple(np.arange(width, dtype=np.float64) for width in self.widths)
        return type(self)(numbers, self.classes)

    def describe(self) -> dict[str, Any]:
        return {"classes": list(self.classes), "forest_classes": list(self.forest_classes) or None}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        task = cls(_restore_classes(stored["classes"]))
        require(min(task.widths) > 0 and task.n_slots <= MAX_CLASSES, "the number of classes is out of range")
        if stored["forest_classes"] is not None:
            task = replace(task, forest_classes=_restore_classes(stored["forest_classes"]))
            require(tuple(map(len, task.forest_classes)) == task.widths, "the forest's classes do not match")
        return task

    def check_tree(self, tree: Tree) -> None:
        require(tree.targets is None, "a classifier cannot have targets")
        if (shares := tree.node_value) is not None:
            require(self.widths in ((1,), (2,)), "node_value cannot go with more than two classes")
            require(((shares >= 0) & (shares <= 1)).all(), "node_value is not a share from 0 to 1")

    @property
    def _first_slots(self) -> NDArray[np.int32]:
        return np.cumsum([0, *self.widths[:-1]], dtype=np.int32)

    def _number(self, classes: Classes) -> list[NDArray[np.int32]]:
        """For each output, this task's number for each of the given labels."""
        numbers = []
        for known, found in zip(self.classes, classes, strict=True):
            try:
                united, (of_known, of_found) = unite_classes([known, found])
            except TypeError:
                raise MismatchError(f"classes, of which {found.item(0)!r} is new") from None
            number_of = np.full(len(united), -1, np.int32)
            number_of[of_known] = np.arange(len(known))
            numbers.append(number_of[of_found])
            if numbers[-1].min() < 0:
                raise MismatchError(f"classes, of which {found.item(numbers[-1].argmin())!r} is new")
        return numbers

    def _clip_leaves(self, tree: Tree) -> ClassLeaves:
        """The weights that a tree predicts from, which monotonic constraints may have clipped."""
        if tree.node_value is None or self.widths == (1,):
            return _leaves_of(tree)
        share, n_leaves = tree.node_value[tree.leaf_nodes(), 0], tree.n_leaves
        n_entries, slot = np.full(n_leaves, 2, np.int32), np.tile(np.arange(2, dtype=np.int32), n_leaves)
        return ClassLeaves(tree.leaves.n_rows, n_entries, slot, np.column_stack([1 - share, share]).ravel())


def find_largest(shares: Floats) -> NDArray[np.intp]:
    """Each row's first largest share. On rows of two, one comparison takes a fifth of the time of `argmax`."""
    if type(shares) is np.ndarray and shares.shape[1] == 2 and len(shares) > FEW_ROWS and not np.isnan(shares).any():
        return (shares[:, 1] > shares[:, 0]).astype(np.intp)
    largest: NDArray[np.intp] = shares.argmax(axis=1)
    return largest


def _leaves_of(tree: Tree) -> ClassLeaves:
    assert isinstance(tree.leaves, ClassLeaves)
    return tree.leaves


def _renumber_slots(tree: Tree, slots: NDArray[np.int32]) -> Tree:
    """`slots` has the new number of each slot."""
    leaves, second_share = _leaves_of(tree), tree.node_value
    slot = slots[leaves.slot]
    order = order_runs(slot, leaves.n_entries)
    if second_share is not None and slots.tolist() != [0, 1]:
        second_share = 1 - second_share if len(slots) == 2 else None  # with one class, there was nothing to clip
    return replace(tree, leaves=replace(leaves, slot=slot[order], weight=leaves.weight[order]), node_value=second_share)


def _restore_classes(stored: Any) -> Classes:
    are_labels = len(stored) > 0 and all(isinstance(labels, np.ndarray) and labels.ndim == 1 for labels in stored)
    require(are_labels, "the classes are not one array for each output")
    return tuple(map(np.asarray, stored))
