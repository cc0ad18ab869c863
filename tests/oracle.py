"""Checks a fitted tree against the definitions, by trying every split of every node in numpy.

Each criterion is a cost, the impurity times the weight, that follows from sums over a set of rows.
"""

import itertools
import math
from fractions import Fraction

import numpy as np

PRECISION = 1e-9  # splits whose costs differ by less than this share of the node's count as equally good
ROWS, WEIGHT, TERMS = 0, 1, slice(2, None)  # the columns of `row_terms`


def row_terms(criterion, y, weights):
    """What each row adds to those sums, for each output: (rows, outputs, columns)."""
    if criterion in ("gini", "entropy"):
        terms = y[..., None] == np.unique(y)
    elif criterion == "absolute_error":
        terms = np.abs(y[..., None] - np.unique(y))  # the distance to every value that could be the median
    elif criterion == "squared_error":
        centred = y - y[0]
        terms = np.stack([centred, centred**2], axis=-1)
    else:
        terms = np.stack([y, x_log_y(y, y)], axis=-1)
    ones = np.ones((*y.shape, 1))
    return np.concatenate([ones, np.concatenate([ones, terms], axis=-1) * weights[:, None, None]], axis=-1)


def cost(criterion, sums):
    """The impurity times the weight, averaged over the outputs."""
    weight, terms = sums[..., WEIGHT], sums[..., TERMS]
    if criterion == "gini":
        costs = weight - (terms**2).sum(axis=-1) / weight
    elif criterion == "entropy":
        costs = -x_log_y(terms, terms / weight[..., None]).sum(axis=-1) / math.log(2)
    elif criterion == "absolute_error":
        costs = terms.min(axis=-1)
    elif criterion == "squared_error":
        costs = terms[..., 1] - terms[..., 0] ** 2 / weight
    else:
        costs = terms[..., 1] - x_log_y(terms[..., 0], terms[..., 0] / weight)
    return costs.mean(axis=-1)


def x_log_y(x, y):
    return x * np.log(np.where(x > 0, y, 1))


def exact_cost(criterion, sides):
    """A fraction that ranks splits as their cost does. A side is its targets, each repeated by its whole weight."""
    if criterion == "absolute_error":
        return sum(np.abs(y - np.sort(y)[len(y) // 2]).sum() for y in sides)
    if criterion == "squared_error":
        return -sum(Fraction(int(y.sum()) ** 2, len(y)) for y in sides)
    if criterion == "poisson":
        return math.prod(Fraction(len(y), int(y.sum())) ** int(y.sum()) if y.any() else math.inf for y in sides)
    counts = [(count, len(y)) for y in sides for count in np.bincount(y).tolist() if count]
    if criterion == "gini":
        return -sum(Fraction(count**2, total) for count, total in counts)
    return math.prod(Fraction(total, count) ** count for count, total in counts)


def midpoint(low, high):
    if math.isinf(low) or math.isinf(high):
        return low
    middle = float((Fraction(low) + Fraction(high)) / 2)
    return middle if middle < high else low


def ordered_splits(x, terms):
    """The sums left and right of every threshold, with missing values on either side or by themselves."""
    order = np.argsort(x)  # missing values come last
    x, terms = x[order], terms[order]
    below, above = terms.cumsum(axis=0), terms[::-1].cumsum(axis=0)[::-1]
    cuts = np.flatnonzero(x[:-1] < x[1:])
    n_known = np.count_nonzero(x == x)
    if n_known in (0, len(x)):
        return below[cuts], above[cuts + 1]
    known_above = terms[:n_known][::-1].cumsum(axis=0)[::-1]
    missing_right = np.append(cuts, n_known - 1)
    return (
        np.concatenate([below[missing_right], below[cuts] + above[n_known]]),
        np.concatenate([above[missing_right + 1], known_above[cuts + 1]]),
    )


def level_splits(x, terms):
    """The sums left and right for every subset of the levels, missing being one more level."""
    levels, level = np.unique(x, return_inverse=True)
    goes_left = np.array(list(itertools.product([0, 1], repeat=len(levels))))[1:-1, level]
    return np.tensordot(goes_left, terms, 1), np.tensordot(1 - goes_left, terms, 1)


def walk(tree, X, rows):
    """Yield each node's number, depth and rows, and for a split which of those go left."""
    arrays = tree.tree_
    pending = [(0, arrays.root, 0, rows)]
    while pending:
        number, node, depth, rows = pending.pop()
        goes_left = None
        if not node.is_leaf:
            x = X[rows, node.feature]
            known_left = x <= node.threshold if node.left_levels is None else np.isin(x, list(node.left_levels))
            goes_left = np.where(np.isnan(x), arrays.missing_go_to_left[number] == 1, known_left)
            pending.append((arrays.children_right[number], node.right, depth + 1, rows[~goes_left]))
            pending.append((arrays.children_left[number], node.left, depth + 1, rows[goes_left]))
        yield number, depth, rows, goes_left


def check(model, X, y, weights=None, *, best=True):
    """Assert that a tree, or each tree of a forest, is right for its training data.

    With `best=False` the splits need only be legal, as random thresholds are.
    """
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    if not hasattr(model, "estimators_"):
        return Oracle(model, model, X, y, weights, best).check()
    for tree, draws in zip(model.estimators_, model.estimators_samples_, strict=True):
        repeats = np.bincount(draws, minlength=len(X))
        assert not repeats[weights == 0].any(), "a row of weight zero was drawn"
        Oracle(model, tree, X, y, repeats.astype(float) if model.bootstrap else weights, best).check()


class Oracle:
    """The checks of one `tree`. `model` has the arguments: it is the tree itself, or its forest."""

    def __init__(self, model, tree, X, y, weights, best):
        self.model, self.tree, self.arrays, self.criterion = model, tree, tree.tree_, model.criterion
        self.X, self.y, self.weights, self.best = np.asarray(X, dtype=float), y.reshape(len(y), -1), weights, best
        self.whole_weights = np.array_equal(weights, weights.round())
        self.categorical = model.categorical_features or []
        self.tries_every_feature = best and model.max_features is None

    def check(self):
        leaves, n_nodes = self.tree.apply(self.X), 0
        for number, depth, rows, goes_left in walk(self.tree, self.X, np.flatnonzero(self.weights)):
            n_nodes += 1
            try:
                self.check_node(number, depth, rows, goes_left)
                assert goes_left is not None or (leaves[rows] == number).all(), "apply() leads elsewhere"
            except AssertionError as error:
                error.add_note(f"at node {number}, depth {depth}, of {len(rows)} rows")
                raise
        assert n_nodes == self.arrays.node_count

    def check_node(self, number, depth, rows, goes_left):
        X, y, weights = self.X[rows], self.y[rows], self.weights[rows]
        terms = row_terms(self.criterion, y, weights)
        node_cost, weight = cost(self.criterion, terms.sum(axis=0)), weights.sum()
        slack = PRECISION * abs(node_cost) + 1e-13 * np.abs(terms[..., TERMS]).sum(axis=0).max()  # our own rounding
        assert self.arrays.n_node_samples[number] == len(rows)
        assert math.isclose(self.arrays.weighted_n_node_samples[number], weight, rel_tol=PRECISION)
        # An inner node's squared error is derived from its leaves' means, and a double holds each to one step.
        step = np.spacing(np.abs(y).max()) if self.criterion == "squared_error" else 0
        rounding = step * (2 * math.sqrt(weight * abs(node_cost)) + step * weight)
        assert abs(self.arrays.impurity[number] * weight - node_cost) <= slack + rounding, "wrong impurity"
        self.check_value(self.arrays.value[number], y, weights)

        may_split = depth != self.model.max_depth and len(rows) >= self.model.min_samples_split and (y != y[0]).any()
        cost_to_beat = node_cost - self.model.min_impurity_decrease * self.weights.sum()
        features = range(X.shape[1])
        if goes_left is None:
            if may_split and self.tries_every_feature and self.arrays.n_leaves != self.model.max_leaf_nodes:
                lowest = self.lowest_cost(X, terms, features)
                assert lowest == math.inf or self.model.min_impurity_decrease > 0, "a leaf that has a legal split"
                assert lowest >= cost_to_beat - slack, "a leaf whose split gains enough"
            return

        assert may_split, "a split past a limit, or of a pure node"
        feature = self.arrays.feature[number]
        left, right = terms[goes_left].sum(axis=0), terms[~goes_left].sum(axis=0)
        assert self.allows(left, -PRECISION) & self.allows(right, -PRECISION), "a child is too small"
        split_cost = cost(self.criterion, left) + cost(self.criterion, right)
        assert split_cost <= cost_to_beat + slack, "a split that gains too little"
        if self.best:
            lowest = self.lowest_cost(X, terms, features if self.tries_every_feature else [feature])
            assert split_cost <= lowest + slack, f"the split costs {split_cost}, the best one {lowest}"
            if feature not in self.categorical:
                self.check_threshold(number, X[:, feature], goes_left)
        surplus = left[0, WEIGHT] - right[0, WEIGHT]
        if not np.isnan(X[:, feature]).any() and abs(surplus) > PRECISION * weight:
            assert self.arrays.missing_go_to_left[number] == (surplus > 0), "NaN would go to the lighter child"

    def check_value(self, value, y, weights):
        for output, target in enumerate(y.T):
            found, tolerance = value[output], PRECISION
            if self.criterion in ("gini", "entropy"):
                classes = self.model.classes_[output] if y.shape[1] > 1 else self.model.classes_
                found, expected = found[: len(classes)], weights @ (target[:, None] == classes) / weights.sum()
            else:
                tolerance = PRECISION * np.ptp(target) + 1e-14 * np.abs(target).max()
                if self.criterion != "absolute_error":
                    expected = target[0] + weights @ (target - target[0]) / weights.sum()
                elif self.whole_weights:
                    expected = np.median(np.repeat(target, weights.astype(int)))
                else:  # any value with at most half the weight on each side of it
                    expected, half = found, weights.sum() * (0.5 + PRECISION)
                    assert max(weights @ (target < found), weights @ (target > found)) <= half, "not a median"
            assert np.abs(found - expected).max() <= tolerance, f"the value is {found}, not {expected}"

    def check_threshold(self, number, x, goes_left):
        known = ~np.isnan(x)
        below, above = x[known & goes_left], x[known & ~goes_left]
        assert len(below), "missing values that are split off must go right"
        expected = midpoint(below.max(), above.min()) if len(above) else math.inf
        assert self.arrays.threshold[number] == expected, f"the threshold should be {expected!r}"

    def lowest_cost(self, X, terms, features):
        splits = [(level_splits if j in self.categorical else ordered_splits)(X[:, j], terms) for j in features]
        left, right = (np.concatenate(side) for side in zip(*splits, strict=True))
        allowed = self.allows(left, PRECISION) & self.allows(right, PRECISION)
        return (cost(self.criterion, left[allowed]) + cost(self.criterion, right[allowed])).min(initial=math.inf)

    def allows(self, sums, margin):
        """Whether a child with these sums is legal. Sums of real weights must clear their limit by `margin`."""
        least_weight = self.model.min_weight_fraction_leaf * self.weights.sum()
        least_weight *= 1 if self.whole_weights else 1 + margin
        allowed = (sums[..., 0, ROWS] >= self.model.min_samples_leaf) & (sums[..., 0, WEIGHT] >= least_weight)
        if self.criterion == "poisson":  # a mean of zero has no logarithm
            allowed &= (sums[..., TERMS][..., 0] > 0).all(axis=-1)
        return allowed
