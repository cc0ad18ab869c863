"""Survival analysis by its definitions, in fractions, and a check of a tree that tries every split of every node."""

from fractions import Fraction

import numpy as np

from oracle import walk

PRECISION = 1e-9


def outcomes(event, time):
    return np.array(list(zip(event, time, strict=True)), [("status", bool), ("days", float)])


def cohort(seed, n_rows=60, n_features=3, n_times=None, n_values=None, missing=0.0):
    """The first feature shortens the times. `n_times` and `n_values` make ties in them and in the features."""
    rng = np.random.default_rng(seed)
    X = (
        rng.random((n_rows, n_features))
        if n_values is None
        else rng.integers(n_values, size=(n_rows, n_features)) * 1.0
    )
    failure, censoring = rng.exponential(np.exp(-2 * X[:, 0] / X.max())), rng.exponential(size=n_rows)
    time = np.minimum(failure, censoring)
    X[rng.random(X.shape) < missing] = np.nan
    return X, outcomes(failure < censoring, time if n_times is None else np.floor(time / time.max() * n_times))


def risk_table(y, weights):
    """For each time with an event: the time, and each row's weight of events then and its weight at risk."""
    event, time = y["status"], y["days"]
    times = np.unique(time[event & (weights > 0)])[:, None]
    return times[:, 0], (event & (time == times)) * weights, (time >= times) * weights


def log_rank(y, weights, goes_left):
    """U²/V of each row of `goes_left`, or -1 where V is zero. Weights that are fractions give exact results."""
    _, events, at_risk = risk_table(y, weights)
    d, Y = events.sum(axis=1), at_risk.sum(axis=1)
    d_left, Y_left, Y_right = goes_left @ events.T, goes_left @ at_risk.T, ~goes_left @ at_risk.T
    survivors = (at_risk - events).sum(axis=1)
    c = np.array(
        [a * s / (b * b * (b - 1)) if b > 1 + PRECISION else 0 for a, s, b in zip(d, survivors, Y, strict=True)]
    )
    U, V = (d_left - d * Y_left / Y).sum(axis=1), (c * Y_left * Y_right).sum(axis=1)
    return np.array([float(u * u / v) if v > 0 else -1 for u, v in zip(U, V, strict=True)])


def curves(y, weights, times):
    """Kaplan-Meier's survival and Nelson-Aalen's cumulative hazard."""
    event_times, events, at_risk = risk_table(y, weights)
    hazards = (events.sum(axis=1) / at_risk.sum(axis=1)).astype(float) * (event_times <= np.asarray(times)[:, None])
    return (1 - hazards).prod(axis=1), hazards.sum(axis=1)


def concordance(y, risk, weights=None):
    event, time = y["status"], y["days"]
    weights = np.ones(len(y)) if weights is None else weights
    comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    lead = risk[:, None] - risk
    return np.average(np.where(abs(lead) <= 1e-8, 0.5, lead > 0), weights=comparable * np.outer(weights, weights))


def every_split(x):
    """Which rows go left, for each threshold and each side of the missing values."""
    known_left = x <= np.unique(x[x == x])[:, None]
    return np.concatenate([known_left, known_left | np.isnan(x)]) if np.isnan(x).any() else known_left


def check(model, X, y, weights=None, *, best=True, exact=False):
    """Assert that a tree, or each tree of a forest, is right. With `best=False` the splits need only be legal."""
    weights = np.ones(len(X)) if weights is None else weights
    if not hasattr(model, "estimators_"):
        return check_tree(model, model, X, y, weights, best, exact)
    for tree, draws in zip(model.estimators_, model.estimators_samples_, strict=True):
        bag = np.bincount(draws, minlength=len(X)) * 1.0 if model.bootstrap else weights
        check_tree(model, tree, X, y, bag, best, exact)


def check_tree(model, tree, X, y, weights, best, exact):
    least_weight = model.min_weight_fraction_leaf * weights.sum()
    terms = np.array([Fraction(weight) for weight in weights]) if exact else weights
    times, event_times = np.unique(y["days"]), np.unique(y["days"][y["status"]])
    survival = tree.predict_survival_function(X, return_array=True)
    hazard, risk = tree.predict_cumulative_hazard_function(X, return_array=True), tree.predict(X)

    def statistics(rows, splits):
        sides = np.stack([splits, ~splits])
        allowed = (sides.sum(axis=2) >= model.min_samples_leaf) & (sides @ weights[rows] >= least_weight)
        return log_rank(y[rows], terms[rows], splits[allowed.all(axis=0)])

    def highest(rows, features):
        return statistics(rows, np.concatenate([every_split(X[rows, j]) for j in features])).max(initial=-1)

    tries_every_feature = best and model.max_features is None
    for number, depth, rows, goes_left in walk(tree, X, np.flatnonzero(weights)):
        assert tree.tree_.n_node_samples[number] == len(rows)
        may_split = depth != model.max_depth and len(rows) >= model.min_samples_split
        if goes_left is None:
            if may_split and tries_every_feature and tree.get_n_leaves() != model.max_leaf_nodes:
                assert highest(rows, range(X.shape[1])) < 0, f"leaf {number} has a legal split"
            expected = curves(y[rows], terms[rows], times)
            assert np.allclose(survival[rows], expected[0], 1e-12, 1e-14), f"leaf {number} has the wrong survival"
            assert np.allclose(hazard[rows], expected[1], 1e-12, 1e-14), f"leaf {number} has the wrong hazard"
            assert np.allclose(risk[rows], curves(y[rows], terms[rows], event_times)[1].sum(), 1e-12, 1e-12)
            continue
        found = statistics(rows, goes_left[None]).max(initial=-1)
        assert may_split, f"node {number} is split past a limit"
        assert found >= 0, f"node {number} has a child that is too small, or a statistic without a variance"
        if best:
            most = highest(rows, range(X.shape[1]) if tries_every_feature else [tree.tree_.feature[number]])
            assert found >= most * (1 - PRECISION) - 1e-20, f"node {number} has the statistic {found}, not {most}"
