"""Seeded training data, of the kinds that lead the kernels down different paths."""

import numpy as np

import treeforge

CLASSIFYING = ["gini", "entropy"]
CRITERIA = [*CLASSIFYING, "squared_error", "poisson", "absolute_error"]
EXTREMES = [-np.inf, -1e308, -0.0, 0.0, 5e-324, 0.1, 1.0, 1 + 2**-52, 1 + 2**-51, 1.7e308, 1.79e308, np.inf]

COLUMNS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "binary": lambda rng, n: rng.integers(2, size=n),
    "few values": lambda rng, n: rng.integers(-2, 4, size=n),
    "heavy ties": lambda rng, n: rng.integers(2 + n // 5, size=n),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.2),
    "outliers": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "sorted": lambda rng, n: 1.7e9 + np.arange(n),
    "extremes": lambda rng, n: rng.choice(EXTREMES, n),
    "constant": lambda rng, n: np.full(n, 5),
}
WEIGHTS = {
    "equal": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(1, 5, size=n),
    "real": lambda rng, n: rng.lognormal(size=n),
    "tiny": lambda rng, n: rng.uniform(1e-12, 1e-11, size=n),
    "some zero": lambda rng, n: np.append(1, rng.choice([0, 0.3, 1, 2.5], n - 1)),
}


def make_features(rng, n_rows, columns, gaps=0.0):
    X = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in columns]).astype(float)
    X[rng.random(X.shape) < gaps] = np.nan
    return X


def make_targets(rng, X, criterion, n_values=None, n_outputs=1, signal=1.0):
    """Noise plus `signal` times a trend in the features. `n_values` is the number of classes or of distinct targets."""
    ranks = X.argsort(axis=0, kind="stable").argsort(axis=0) / len(X)
    y = signal * np.sin(4 * ranks) @ rng.normal(size=(X.shape[1], n_outputs)) + rng.normal(size=(len(X), n_outputs))
    if n_values or criterion in CLASSIFYING:
        y = y.argsort(axis=0).argsort(axis=0) * (n_values or 2) // len(X)
    if criterion == "poisson":
        y = np.maximum(y, 0)
        y[0] += 1  # the total must be positive, and the first row always has weight
    return y[:, 0] if n_outputs == 1 else y


def make_model(family, criterion, **arguments):
    """For instance, "RandomForest" and "gini" make a RandomForestClassifier."""
    task = "Classifier" if criterion in CLASSIFYING else "Regressor"
    return getattr(treeforge, family + task)(criterion=criterion, **{"random_state": 0, **arguments})


def model_bits(model, X):
    """The bytes of every array of every tree, and of the predictions."""
    names = ["feature", "threshold", "children_right", "missing_go_to_left", "value", "impurity", "n_node_samples"]
    trees = getattr(model, "estimators_", [model])
    bits = {name: b"".join(getattr(tree.tree_, name).tobytes() for tree in trees) for name in names}
    predictions = getattr(model, "predict_proba", model.predict)(X)
    return bits | {"leaves": model.apply(X).tobytes(), "predictions": b"".join(row.tobytes() for row in predictions)}
