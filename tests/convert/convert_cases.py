"""Models with every kind of split and leaf, and the rows on which a conversion is likeliest to go wrong."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree

from estimator_cases import ESTIMATORS, trees_of

HAS_CATEGORIES = "categorical_features" in sklearn.tree.DecisionTreeClassifier().get_params()
needs_categories = pytest.mark.skipif(not HAS_CATEGORIES, reason="needs scikit-learn 1.10")

# The estimator's name, its arguments, and the number of outputs.
CASES = [(kind.__name__, {}, 1) for kind in ESTIMATORS] + [
    ("DecisionTreeClassifier", {"max_leaf_nodes": 12, "criterion": "log_loss"}, 1),
    ("DecisionTreeClassifier", {"max_depth": 3, "class_weight": "balanced"}, 1),
    ("DecisionTreeClassifier", {"min_impurity_decrease": 9.0}, 1),
    ("DecisionTreeClassifier", {"min_samples_leaf": 4}, 2),
    ("DecisionTreeRegressor", {"ccp_alpha": 0.005}, 2),
    ("RandomForestClassifier", {"min_samples_leaf": 5}, 2),
    ("RandomForestClassifier", {"max_depth": 3, "class_weight": "balanced_subsample"}, 1),
    ("RandomForestClassifier", {"monotonic_cst": [1, -1, 0, 0]}, 1),
    ("RandomForestClassifier", {"max_samples": 2}, 1),
    ("RandomForestRegressor", {"monotonic_cst": [1, -1, 0, 0]}, 1),
    ("RandomForestRegressor", {"criterion": "absolute_error", "max_leaf_nodes": 9}, 2),
    ("ExtraTreesRegressor", {"criterion": "poisson", "max_depth": 4}, 1),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, [case[0], *case[1], case[2]])))


def fit(case, kind):
    """The case's model as a `kind`, and its X, in which the first three columns have gaps."""
    name, arguments, n_outputs = case
    if "monotonic_cst" in arguments or arguments.get("criterion") in ("absolute_error", "poisson"):
        pytest.importorskip("sklearn", "1.9")  # with missing values, 1.6 refuses these or gets impurities wrong
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    y = np.exp(X[:, :n_outputs] / 2 + rng.normal(scale=0.3, size=(120, n_outputs)))
    if "Classifier" in name:
        y = (y > 1 if "monotonic_cst" in arguments else np.minimum(3 * y, [11, 4][:n_outputs])).astype(int)
    X[:, 3] = X[:, 3].round()
    X[:, :3] *= np.where(rng.random((120, 3)) < 0.1, np.nan, [1, 1e-3, 1e6])
    size = {"n_estimators": 6} if "Forest" in name or "Trees" in name else {}
    return kind(random_state=0, **size, **arguments).fit(X, y if n_outputs > 1 else y[:, 0]), X


def rows_at_thresholds(model, X, dtype=np.float64):
    """X, and for each split a row that gets there, with values all round the threshold and float32's steps."""
    rows = [X]
    for tree in trees_of(model):
        visitors = tree.decision_path(X.astype(np.float32)).toarray().argmax(axis=0)
        nodes = np.flatnonzero((tree.children_left > 0) & np.isfinite(tree.threshold))
        nearest = tree.threshold[nodes].astype(np.float32)
        steps = [np.nextafter(nearest, np.float32(end)).astype(np.float64) for end in (-np.inf, np.inf)]
        for value in [tree.threshold[nodes], nearest, *steps, *((step + nearest) / 2 for step in steps)]:
            value = value.astype(np.float64)
            for cells in (np.nextafter(value, -np.inf), value, np.nextafter(value, np.inf), np.nan):
                rows.append(X[visitors[nodes]])
                rows[-1][np.arange(len(nodes)), tree.feature[nodes]] = cells
    return np.concatenate(rows).astype(dtype)


def make_table(n_levels=40, n_rows=300):
    """A data frame with categories of text and of numbers, and two classes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice([f"town {number}" for number in range(n_levels)], n_rows),
            "size": rng.integers(9, size=n_rows) / 2,
            "code": pd.Categorical(rng.choice([30, -4, 7, 1000, 0], n_rows)),
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), rng.choice(["no", "yes"], n_rows)


def with_strangers(X):
    """X, its columns shuffled on their own, and some rows of unknown levels."""
    shuffled = pd.DataFrame({name: X[name].sample(frac=1, random_state=seed).array for seed, name in enumerate(X)})
    return pd.concat([X, shuffled, X[:30].assign(town="new"), X[:30].assign(code=8)], ignore_index=True)


def probabilities(model, X):
    """Side by side for several outputs; for a regressor, its predictions."""
    found = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    return np.hstack(found) if isinstance(found, list) else found
