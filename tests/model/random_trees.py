"""Trees with random splits, and everything about them worked out from their rows in the plainest way."""

from dataclasses import dataclass, replace

import numpy as np

from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, Routing, ValueLeaves
from treeforge._model.predictor import Predictor
from treeforge._model.tree import Tree
from treeforge._model.view import TreeView
from treeforge._tasks.classification import Classification
from treeforge._tasks.regression import Regression

CRITERIA = ["gini", "entropy", "squared_error", "poisson", "absolute_error"]
CATEGORICAL = (4, 5, 6)  # of make_rows


@dataclass
class PlainNode:
    rows: np.ndarray
    weight: float
    value: np.ndarray
    impurity: float
    feature: int = LEAF
    threshold: float = -2.0
    missing_left: bool = False
    listed: tuple = ()
    left: int = -1
    right: int = -1

    def sends_left(self, cells):
        cells = cells.astype(np.float64)
        if np.isnan(self.threshold):
            return np.isin(cells, self.listed) != self.missing_left
        return np.where(np.isnan(cells), self.missing_left, cells <= self.threshold)


def summarize(y, weights, criterion, n_classes):
    """A node's value, of shape (outputs, classes), and its impurity."""
    if n_classes:
        shares = np.array([np.bincount(column, weights, max(n_classes)) for column in y.T]) / weights.sum()
        surprise = 1 - shares if criterion == "gini" else -np.log2(np.where(shares > 0, shares, 1))
        return shares, (shares * surprise).sum(axis=1).mean()
    if criterion == "absolute_error":
        centre = np.quantile(y, 0.5, axis=0, weights=weights, method="inverted_cdf")
        losses = np.abs(y - centre)
    else:
        centre = np.average(y, axis=0, weights=weights)
        losses = (y - centre) ** 2 if criterion == "squared_error" else y * np.log(y / centre)
    return centre[:, None], np.average(losses, axis=0, weights=weights).mean()


def grow(X, criterion="gini", *, seed=0, n_outputs=1, categorical=(), min_rows=3, y=None):
    """A random tree on X and random targets, and the list of its plain nodes."""
    rng = np.random.default_rng(seed)
    n_classes = (3, 2, 11)[:n_outputs] if criterion in ("gini", "entropy") else None
    if y is None:
        y = rng.integers(n_classes, size=(len(X), n_outputs)) if n_classes else rng.gamma(2, size=(len(X), n_outputs))
    elif n_classes:
        n_classes = tuple(int(n) + 1 for n in y.max(axis=0))
    weights = rng.uniform(0.5, 2, len(X))
    nodes = []

    def add(rows):
        node = PlainNode(rows, weights[rows].sum(), *summarize(y[rows], weights[rows], criterion, n_classes))
        index = len(nodes)
        nodes.append(node)
        for feature in rng.integers(X.shape[1], size=5 if len(rows) >= min_rows else 0):
            cells = X[rows, feature].astype(np.float64)
            present = np.unique(cells[~np.isnan(cells)])
            node.missing_left = bool(rng.integers(2))
            if feature in categorical:
                node.threshold, node.listed = np.nan, tuple(present[rng.random(len(present)) < 0.5].astype(int))
            else:
                node.threshold, node.listed = rng.choice(present) if len(present) else np.inf, ()
            left = node.sends_left(cells)
            if 0 < left.sum() < len(rows):
                node.feature, node.left, node.right = feature, add(rows[left]), add(rows[~left])
                return index
        node.threshold, node.missing_left, node.listed = -2.0, False, ()
        return index

    add(np.arange(len(X)))
    return view(to_arrays(nodes, criterion, n_classes), X.shape[1], n_classes), nodes


def view(tree, n_features, n_classes=None):
    task = (
        Classification(tuple(map(np.arange, n_classes)))
        if n_classes
        else Regression(n_values=tree.leaves.value.shape[1])
    )
    return TreeView(tree, task, n_features)


def altered(tree, levels=None, **arrays):
    return TreeView(replace(tree._tree, **arrays), tree._task, tree.n_features, levels)


def predictor_of(trees, n_threads=1, **options):
    task = replace(trees[0]._task, **options)
    return Predictor([tree._tree for tree in trees], trees[0].n_features, task.collect_votes, n_threads)


def to_arrays(nodes, criterion, n_classes):
    splits, leaves = [node for node in nodes if node.left >= 0], [node for node in nodes if node.left < 0]
    routing = Routing(
        np.array([node.feature for node in nodes], np.int32),
        np.array([node.threshold for node in splits], np.float64),
        np.array([node.missing_left for node in splits], np.uint8),
        np.array([len(node.listed) for node in splits if np.isnan(node.threshold)], np.int32),
        np.array([level for node in splits for level in node.listed], np.int32),
    )
    n_rows = np.array([len(node.rows) for node in leaves], np.int32)
    weight, value, impurity = (np.array([getattr(n, name) for n in leaves]) for name in ("weight", "value", "impurity"))
    if n_classes:
        dense = to_slots(value, n_classes) * weight[:, None]
        n_entries, slot = (dense > 0).sum(axis=1, dtype=np.int32), dense.nonzero()[1].astype(np.int32)
        return Tree(criterion, routing, ClassLeaves(n_rows, n_entries, slot, dense[dense > 0]))
    given = [np.array([node.value[:, 0] for node in nodes]), np.array([node.impurity for node in nodes])]
    value_leaves = ValueLeaves(n_rows, weight, value[:, :, 0].copy(), impurity)
    return Tree(criterion, routing, value_leaves, *(given if criterion == "absolute_error" else []))


def to_slots(values, n_classes):
    return np.hstack([values[:, output, :n] for output, n in enumerate(n_classes)])


def visits(nodes, X):
    """Whether each row passes through each node."""
    visited = np.zeros((len(X), len(nodes)), bool)
    visited[:, 0] = True
    for index, node in enumerate(nodes):
        if node.left >= 0:
            left = node.sends_left(X[:, node.feature])
            visited[:, node.left], visited[:, node.right] = visited[:, index] & left, visited[:, index] & ~left
    return visited


def find_leaves(nodes, X):
    return len(nodes) - 1 - visits(nodes, X)[:, ::-1].argmax(axis=1)


def make_rows(n_rows, seed=0):
    """Columns: real, real with NaN, few integers, Unix times, and levels (few, hundreds, millions) with NaN."""
    rng = np.random.default_rng(seed)
    levels = rng.integers([6, 300, 40], size=(n_rows, 3)) * [1, 1, 500_001]
    X = np.column_stack([rng.normal(size=(n_rows, 2)), rng.integers(-2, 3, n_rows), 1.7e9 + rng.random(n_rows), levels])
    X[(rng.random(X.shape) < 0.2) & np.isin(np.arange(7), [1, *CATEGORICAL])] = np.nan
    return X


def stump(threshold, values=(0.0, 1.0), *, missing_left=False, listed=(), criterion="squared_error", n_features=1):
    """A regression tree of one split, on its last feature, with one row in each leaf."""
    leaves = [PlainNode([0], 1.0, np.array([[value]], float), 0.0) for value in values]
    root = PlainNode([0, 1], 2.0, np.zeros((1, 1)), 0.0, n_features - 1, threshold, missing_left, listed, 1, 2)
    return view(to_arrays([root, *leaves], criterion, None), n_features)


def chain(depth):
    """A regression tree that peels off x = 0, 1, 2 ... one at a time, and predicts x."""
    none, ones = np.empty(0, np.int32), np.ones(depth + 1)
    feature = np.append(np.tile([0, LEAF], depth), LEAF).astype(np.int32)
    routing = Routing(feature, np.arange(depth) + 0.5, np.zeros(depth, np.uint8), none, none)
    leaves = ValueLeaves(ones.astype(np.int32), ones, np.arange(depth + 1.0)[:, None], 0 * ones)
    return view(Tree("squared_error", routing, leaves), 1)
