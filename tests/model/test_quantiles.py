import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from explained_models import REGRESSION, fit_case

QUANTILES = ["0", "0.05", "0.1", "0.25", "1/3", "0.5", "0.5", "0.7", "0.95", "1"]
SHARES = [float(Fraction(quantile)) for quantile in QUANTILES]


def exact_quantiles(forest, X, y, weights, rows):
    """The smallest target at which the pooled distribution reaches each quantile, in rational arithmetic."""
    training_leaves, found = forest.apply(X), []
    for leaves in forest.apply(rows):
        masses = Counter()
        for tree, bag in enumerate(forest.estimators_samples_):
            mates = bag[training_leaves[bag, tree] == leaves[tree]]
            sizes = [Fraction(1 if forest.bootstrap or weights is None else str(weights[row])) for row in mates]
            total = sum(sizes) * len(forest)
            for row, size in zip(mates, sizes, strict=True):
                masses[y[row]] += size / total
        values = sorted(masses)
        reached = np.cumsum([masses[value] for value in values])
        found.append([values[np.argmax(reached >= Fraction(quantile))] for quantile in QUANTILES])
    return np.array(found)


@pytest.mark.parametrize("name", REGRESSION)
def test_quantiles_equal_the_definition(name):
    forest, X, y, weights = fit_case("regression", name, keep_targets=True, min_samples_leaf=3)
    found = forest.predict_quantiles(X[:25], SHARES)
    expected = [exact_quantiles(forest, X, output, weights, X[:25]) for output in np.atleast_2d(y.T)]
    assert_array_equal(found, np.stack(expected, axis=1) if y.ndim == 2 else expected[0])


@pytest.mark.parametrize("kind", [tf.RandomForestRegressor, tf.ExtraTreesRegressor])
def test_tied_targets(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.poisson(0.7, 300).astype(float)
    forest = kind(5, min_samples_leaf=20, keep_targets=True, random_state=0).fit(X, y)
    assert_array_equal(forest.predict_quantiles(X[:20], SHARES), exact_quantiles(forest, X, y, None, X[:20]))


def test_quantiles_never_cross_and_average_to_the_prediction():
    forest, X, _, _ = fit_case("regression", "plain", keep_targets=True, min_samples_leaf=5)
    found = forest.predict_quantiles(X, (np.arange(2000) + 0.5) / 2000)
    assert (np.diff(found) >= 0).all()
    assert_allclose(found.mean(axis=1), forest.predict(X), atol=5e-3)


def test_quantiles_in_any_order_or_a_bare_number():
    forest, X, _, _ = fit_case("regression", "plain", keep_targets=True, min_samples_leaf=5)
    ascending = forest.predict_quantiles(X, [0.1, 0.5, 0.9])
    assert_array_equal(forest.predict_quantiles(X, (0.9, 0.1, 0.5)), ascending[:, [2, 0, 1]])
    assert_array_equal(forest.predict_quantiles(X, 0.5), ascending[:, 1])
    assert_array_equal(forest.predict_quantiles(X[:1], [0.5]), ascending[:1, 1:2])


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_ends_are_the_extreme_targets_however_light(unit):
    forest = tf.ExtraTreesRegressor(3, keep_targets=True)
    forest.fit(np.zeros((4, 1)), [1, 2, 3, 4], unit * np.array([1e-30, 1, 1e-30, 0]))
    assert forest.predict_quantiles([[0]], [0, 0.01, 0.99, 1]).tolist() == [[1, 2, 2, 3]]


def test_intervals_cover_new_rows():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    y = 5 * X[:, 0] + rng.normal(scale=0.2 + X[:, 1])
    forest = tf.RandomForestRegressor(50, min_samples_leaf=10, keep_targets=True, random_state=0)
    low, high = forest.fit(X[:3000], y[:3000]).predict_quantiles(X[3000:], [0.05, 0.95]).T
    assert 0.84 < np.mean((low <= y[3000:]) & (y[3000:] <= high)) < 0.96
    assert np.corrcoef(high - low, X[3000:, 1])[0, 1] > 0.7


def test_threads_pickles_and_warm_starts_give_the_same_quantiles():
    def fit(**arguments):
        return fit_case("regression", "sparse", keep_targets=True, min_samples_leaf=3, **arguments)

    forest, X, y, _ = fit()
    expected = forest.predict_quantiles(X, SHARES)
    continued = fit(n_estimators=2, warm_start=True)[0].set_params(n_estimators=4).fit(X, y)
    for other in fit(n_jobs=2)[0], fit(n_jobs=7)[0], pickle.loads(pickle.dumps(forest)), continued:
        assert_array_equal(other.predict_quantiles(X, SHARES), expected)


def test_trees_of_two_fits_pool_their_targets():
    forest = tf.RandomForestRegressor(1, keep_targets=True, warm_start=True).fit([[0], [0]], [1, 1])
    assert forest.predict_quantiles([[0]], [0.25, 0.3]).tolist() == [[1, 1]]
    forest.set_params(n_estimators=4).fit([[0]] * 5, [2] * 5)
    assert forest.predict_quantiles([[0]], [0.25, 0.3]).tolist() == [[1, 2]]
    del forest.estimators_[0]
    assert forest.predict_quantiles([[0]], [0.25, 0.3]).tolist() == [[2, 2]]


def test_keeping_targets_changes_no_prediction():
    forest, X, _, _ = fit_case("regression", "pruned")
    assert_array_equal(fit_case("regression", "pruned", keep_targets=True)[0].predict(X), forest.predict(X))


def test_quantiles_need_the_targets_of_every_tree():
    forest, X, y, _ = fit_case("regression", "plain", warm_start=True)
    with pytest.raises(ValueError, match="keep_targets=True"):
        forest.predict_quantiles(X, [0.5])
    with pytest.raises(ValueError, match="keep_targets=True"):
        forest.set_params(n_estimators=6, keep_targets=True).fit(X, y).predict_quantiles(X, [0.5])
    with pytest.raises(tf.NotFittedError):
        tf.RandomForestRegressor(keep_targets=True).predict_quantiles(X, [0.5])


@pytest.mark.parametrize("quantiles", [[5, 95], -0.1, [np.nan], [], [[0.5]], "median", None, True])
def test_bad_quantiles_are_refused(quantiles):
    forest, X, _, _ = fit_case("regression", "plain", keep_targets=True)
    with pytest.raises(ValueError, match=r"quantiles must be a number in \[0, 1\]"):
        forest.predict_quantiles(X, quantiles)
