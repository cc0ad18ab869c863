"""Shapley values by their definition, over all sets of features, and a forest as the shap package takes it."""

from itertools import combinations
from math import comb

import numpy as np

from explained_models import goes_left


def subsets(n):
    return [frozenset(known) for size in range(n + 1) for known in combinations(range(n), size)]


def worth_by_paths(forest, row):
    """For each set of known features, the expected prediction, of shape (outputs, classes)."""
    worth = dict.fromkeys(subsets(len(row)), 0)
    for member in forest:
        values = member.tree_.value
        if getattr(forest, "voting", None) == "hard":
            values = np.eye(values.shape[2])[values.argmax(axis=2)]
        for known in worth:
            worth[known] += expectation(member.tree_, values, row, known) / len(forest)
    return worth


def expectation(tree, values, row, known, node=0):
    """Follow the row at splits on the known features, and both sides by their weight at the others."""
    left, right, weight = tree.children_left[node], tree.children_right[node], tree.weighted_n_node_samples
    if left < 0:
        return values[node]
    if tree.feature[node] in known:
        return expectation(tree, values, row, known, left if goes_left(tree, node, row) else right)
    return sum(weight[child] / weight[node] * expectation(tree, values, row, known, child) for child in (left, right))


def worth_against(predict, row, background):
    """For each set of known features, the mean prediction of the background with the row's values in their place."""
    is_known = {known: np.isin(range(len(row)), list(known)) for known in subsets(len(row))}
    return {known: predict(np.where(mask, row, background)).mean(axis=0) for known, mask in is_known.items()}


def shapley_values(worth):
    n = max(map(len, worth))
    return np.array(
        [sum((worth[s | {i}] - worth[s]) / (n * comb(n - 1, len(s))) for s in worth if i not in s) for i in range(n)]
    )


def interaction_values(worth):
    values = shapley_values(worth)
    n, pairs = len(values), np.zeros((len(values), *values.shape))
    for i, j in combinations(range(n), 2):
        pairs[i, j] = pairs[j, i] = sum(
            (worth[s | {i, j}] - worth[s | {i}] - worth[s | {j}] + worth[s]) / (2 * (n - 1) * comb(n - 2, len(s)))
            for s in worth
            if not s & {i, j}
        )
    pairs[range(n), range(n)] = values - pairs.sum(axis=1)
    return pairs


def describe_for_shap(forest):
    trees = [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value[:, 0] / len(forest),
            "node_sample_weight": tree.weighted_n_node_samples.copy(),
        }
        for tree in (member.tree_ for member in forest)
    ]
    return {"trees": trees}
