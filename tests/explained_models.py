"""Small fitted forests with everything that explaining has to cope with, and plain ways to look into them."""

import numpy as np
from scipy import sparse

import treeforge as tf

N_ROWS = 90
SHARED = {
    "plain": {},
    "gaps": {},
    "categories": {"categorical_features": [1, 3]},
    "sparse": {},
    "several outputs": {},
    "weights": {},
    "weights without bootstrap": {"bootstrap": False, "max_features": 2, "min_samples_leaf": 3},
    "few draws": {"max_samples": 0.3},
    "pruned": {"ccp_alpha": 0.02},
    "best first": {"max_leaf_nodes": 7},
    "monotonic": {"monotonic_cst": [1, -1, 1, 0]},
    "no split": {"min_samples_split": 1000},
}
REGRESSION = SHARED | {"medians": {"criterion": "absolute_error", "min_samples_leaf": 4}}
CLASSIFICATION = SHARED | {"hard voting": {"voting": "hard", "min_samples_leaf": 4}, "two classes": {"max_depth": 4}}
CASES = [("regression", name) for name in REGRESSION] + [("classification", name) for name in CLASSIFICATION]


def fit_case(task, name, **arguments):
    """Return the forest, its X and y, and the weights or None."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 4)).round(1)
    y = np.column_stack([X[:, 0] + X[:, 1] * X[:, 2], np.sin(3 * X[:, 3])]) + rng.normal(0, 0.3, (N_ROWS, 2))
    if task == "classification":
        y = np.digitize(y, [0] if name in ("monotonic", "two classes") else [-0.5, 0.5]) * 10
        y[:, 1] = y[:, 1] > 0
    if name == "categories":
        X[:, [1, 3]] = np.floor(2 * X[:, [1, 3]]) % 6
    if name in ("gaps", "categories"):
        X[rng.random(X.shape) < 0.15] = np.nan
    if name == "sparse":
        X = sparse.csr_array(np.where(np.abs(X) > 0.6, X, 0))
    y = y if name == "several outputs" else y[:, 0]
    weights = rng.choice([0, 0.3, 1, 2.5], N_ROWS) if "weights" in name else None
    kind, table = (
        (tf.RandomForestRegressor, REGRESSION) if task == "regression" else (tf.RandomForestClassifier, CLASSIFICATION)
    )
    forest = kind(**{"n_estimators": 4, "random_state": 0, **table[name], **arguments})
    return forest.fit(X, y, weights), X, y, weights


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def goes_left(tree, node, row):
    """In these cases a level is its own number."""
    value, gaps_left = row[tree.feature[node]], bool(tree.missing_go_to_left[node])
    if np.isnan(tree.threshold[node]):
        return gaps_left != (value in tree._listed_levels[node])
    return gaps_left if np.isnan(value) else value <= tree.threshold[node]
