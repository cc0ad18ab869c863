import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf


def make_data(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return X, 3 * X[:, 0] + (0.1 + X[:, 1]) ** 2 * rng.exponential(size=n_rows)


def make(n_estimators=30, **arguments):
    return tf.RandomForestRegressor(
        n_estimators, **{"keep_targets": True, "oob_score": True, "random_state": 0, **arguments}
    )


def test_intervals_equal_the_definition():
    (X, y), new = make_data(199), make_data(20, 1)[0]
    forest = make(min_samples_leaf=3).fit(X, y)
    counts = np.array([np.bincount(rows, minlength=199) for rows in forest.estimators_samples_]).T
    leaves = forest.apply(X)

    def describe(own_leaves, trees):
        mates = ((leaves == own_leaves) * counts)[:, trees]
        shares = (mates / mates.sum(axis=0)).mean(axis=1)
        return shares @ y, np.sqrt(shares @ (y - shares @ y) ** 2)

    mean, spread = np.transpose([describe(own, drawn == 0) for own, drawn in zip(leaves, counts, strict=True)])
    floor = 0.05 * np.median(spread)
    errors = np.sort((y - mean) / (spread + floor))[[19, -20]]
    expected = [
        mean + errors * (spread + floor) for mean, spread in (describe(own, slice(None)) for own in forest.apply(new))
    ]
    assert_allclose(forest.predict_interval(new, 0.8), np.clip(expected, y.min(), y.max()))


@pytest.mark.parametrize("leaf", [1, 30])
def test_coverage_is_as_asked_and_width_follows_the_noise(leaf):
    forest, (X, y) = make(60, min_samples_leaf=leaf).fit(*make_data(3000)), make_data(4000, 1)
    for coverage in 0.5, 0.9:
        low, high = forest.predict_interval(X, coverage).T
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(coverage, abs=0.03)
    assert (high - low)[X[:, 1] > 0.8].mean() > 3 * (high - low)[X[:, 1] < 0.2].mean()


def test_same_bits_for_any_threads_and_after_storing(tmp_path):
    X, y = make_data(200)
    forest = make().fit(X, y)
    forest.save(tmp_path / "model")
    for other in tf.load(tmp_path / "model"), pickle.loads(pickle.dumps(forest)), make(n_jobs=2).fit(X, y):
        assert_array_equal(other.predict_interval(X), forest.predict_interval(X))


@pytest.mark.parametrize(("unit", "shift"), [(2.0**-900, 0), (2.0**900, 0), (1, 2.0**30)])
def test_the_unit_and_origin_of_the_targets_do_not_matter(unit, shift):
    X, y = make_data(200)
    y = np.round(y * 2**20) / 2**20
    found = make(max_depth=3).fit(X, y * unit + shift).predict_interval(X)
    assert_allclose((found - shift) / unit, make(max_depth=3).fit(X, y).predict_interval(X), atol=1e-5)


def test_each_output_has_its_own_interval():
    X, y = make_data(200)
    bounds = make().fit(X, np.column_stack([y, np.full(200, 0.1)])).predict_interval(X)
    assert bounds.shape == (200, 2, 2)
    assert (bounds[:, 0, 0] < bounds[:, 0, 1]).all()
    assert (bounds[:, 1] == 0.1).all()


def test_too_few_rows_give_the_whole_range_and_a_warning():
    X, y = make_data(50)
    with pytest.warns(UserWarning, match="needs 199 out-of-bag rows, and the fit had 50"):
        assert make().fit(X, y).predict_interval(X[:1], 0.99).tolist() == [[y.min(), y.max()]]


def test_what_has_no_calibration_is_refused():
    X, y = make_data(50)
    merged = tf.merge([make().fit(X, y), make(random_state=1).fit(X, y)])
    for forest in make(oob_score=False).fit(X, y), make(keep_targets=False).fit(X, y), merged:
        with pytest.raises(ValueError, match="keep_targets=True and oob_score=True"):
            forest.predict_interval(X)
    for coverage in 0, 1, 90, np.nan, "0.9", [0.5]:
        with pytest.raises(ValueError, match="coverage must be"):
            make().fit(X, y).predict_interval(X, coverage)


def test_constraints_do_not_reach_quantiles_or_intervals_and_a_warning_says_so():
    X, y = make_data(50)
    forest = make(monotonic_cst=[1, 0, 0]).fit(X, y)
    for method in forest.predict_quantiles, forest.predict_interval:
        with pytest.warns(UserWarning, match="monotonic_cst holds for predict alone") as caught:
            method(X, 0.5)
        assert caught[0].filename == __file__
