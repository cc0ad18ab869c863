import datetime as dt
import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import ESTIMATORS, each, make, make_data, outputs
from explained_models import CASES, dense, fit_case
from treeforge.explain import partial_dependence


def by_brute_force(model, X, features, grids):
    """Set the columns to each point in turn, and predict. One array for each part of the prediction."""
    found = []
    for point in product(*grids):
        changed = X.copy()
        for feature, value in zip(features, point, strict=True):
            if isinstance(X, pd.DataFrame):
                changed[feature] = pd.Series([value] * len(X), index=X.index)
            else:
                changed[:, feature] = value
        predicted = outputs(model, changed)
        found.append(predicted if isinstance(predicted, list) else [predicted])
    parts = [np.stack(part, axis=1) for part in zip(*found, strict=True)]
    return [part.reshape(len(X), *map(len, grids), *part.shape[2:]) for part in parts]


def check(model, X, features, grid=None):
    results = partial_dependence(model, X, features, grid)
    results, features = results if isinstance(results, list) else [results], np.atleast_1d(features).tolist()
    grids = results[0].grid if len(features) == 2 else [results[0].grid]
    for result, expected in zip(results, by_brute_force(model, dense(X), features, grids), strict=True):
        assert result.individual.shape == expected.shape
        assert_allclose(result.individual, expected, rtol=1e-14, atol=1e-15)
        assert_allclose(result.average, expected.mean(axis=0), rtol=1e-13, atol=1e-15)
    return results[0]


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 200
    start, seconds = pd.Timestamp("2024-03-01"), pd.to_timedelta(rng.integers(10**13, size=n), unit="us")
    X = pd.DataFrame(
        {
            "area": rng.normal(size=n),
            "rooms": pd.Series(rng.integers(500, size=n), dtype="Int16").mask(rng.random(n) < 0.1),
            "town": pd.Series(rng.choice(list("abcde"), n, p=[0.1, 0.4, 0.1, 0.3, 0.1])).mask(rng.random(n) < 0.1),
            "grade": pd.Categorical(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"], ordered=True),
            "member": rng.random(n) < 0.5,
            "day": (start + 9 * seconds).date,
            "moment": start + rng.permutation(seconds),
            "instant": pd.Series(start + rng.permutation(seconds)).dt.tz_localize("Asia/Kolkata"),
            "wait": rng.permutation(seconds),
            "clock": (start + seconds).time,
        }
    )
    return tf.RandomForestRegressor(5, max_features=2, random_state=0).fit(X, rng.normal(size=n)), X[:150]


@pytest.mark.parametrize(("task", "name"), CASES)
def test_equal_to_brute_force(task, name):
    forest, X, _, _ = fit_case(task, name)
    check(forest, X, 1, 12)
    check(forest, X, (3, 0), 4)
    check(forest, X, 2, [0.3, np.nan, -np.inf, 0.3, -1, 0, np.inf])


@each(ESTIMATORS)
def test_every_estimator(kind):
    X, y = make_data(kind)
    assert check(make(kind).fit(X, y), X, 0, 5).feature_names == ["x0"]


@pytest.mark.parametrize(
    ("feature", "kind"),
    [
        ("area", np.float64),
        ("rooms", np.float64),
        ("town", str),
        ("grade", str),
        ("member", np.bool_),
        ("day", np.datetime64),
        ("moment", np.datetime64),
        ("instant", dt.datetime),
        ("wait", np.timedelta64),
        ("clock", dt.time),
    ],
)
def test_a_grid_is_in_the_terms_of_its_column_and_can_be_given_back(table, feature, kind):
    forest, X = table
    result = check(forest, X, feature, 6)
    assert isinstance(result.grid[0], kind)
    assert np.ptp(result.average) > 0
    assert_array_equal(partial_dependence(forest, X, feature, result.grid).individual, result.individual)


def test_a_pair_of_a_category_and_a_date_with_missing_values_in_the_grid(table):
    result = check(*table, ("town", "day"), (["d", None, "a"], [dt.date(2025, 1, 1), None, dt.date(2024, 6, 1)]))
    assert result.grid[0].tolist() == ["d", None, "a"]
    assert result.grid[1].tolist() == [dt.date(2025, 1, 1), None, dt.date(2024, 6, 1)]
    assert result.feature_names == ["town", "day"]


def test_default_grids(table):
    forest, X = table
    assert partial_dependence(forest, X[:1], "town").grid.tolist() == list("abcde")
    assert partial_dependence(forest, X, "town", 2).grid.tolist() == ["b", "d"]
    assert partial_dependence(forest, X, "grade").grid.tolist() == ["low", "mid", "high"]
    assert_array_equal(partial_dependence(forest, X[:100], "area").grid, np.sort(X["area"][:100]))
    ends = np.quantile(X["area"], [0.05, 0.95], method="nearest")
    assert_allclose(partial_dependence(forest, X, "area").grid, np.linspace(*ends, 100))
    rooms, area = partial_dependence(forest, X, ["rooms", "area"]).grid
    assert len(rooms) == len(area) == 25
    assert_array_equal(rooms, rooms.round())
    mostly_zero = X.assign(area=np.r_[np.zeros(145), 1:6])
    assert partial_dependence(forest, mostly_zero, "area", 2).grid.tolist() == [0, 5]


def test_same_bits_for_any_threads_pieces_and_form_of_the_table(table, monkeypatch):
    forest, X = table
    expected = partial_dependence(forest, X, ("area", "town"))
    monkeypatch.setattr("treeforge.explain._dependence.VALUES_AT_ONCE", 1000)
    for n_jobs, form in (1, X[X.columns[::-1]]), (2, pl.from_pandas(X)), (7, X):
        found = partial_dependence(pickle.loads(pickle.dumps(forest)).set_params(n_jobs=n_jobs), form, (0, 2))
        assert_array_equal(found.individual, expected.individual)
        assert_array_equal(pickle.loads(pickle.dumps(found)).average, expected.average)


def test_equal_to_scikit_learns_function():
    inspection = pytest.importorskip("sklearn.inspection")
    pytest.importorskip("sklearn", "1.7")  # for custom_values
    forest, X, _, _ = fit_case("classification", "plain")
    ours = partial_dependence(forest, X, (0, 2), 5)
    theirs = inspection.partial_dependence(
        forest, X, (0, 2), kind="both", custom_values={0: ours.grid[0], 2: ours.grid[1]}
    )
    assert_allclose(np.moveaxis(ours.individual, -1, 0), theirs.individual, atol=1e-15)
    assert_allclose(np.moveaxis(ours.average, -1, 0), theirs.average, atol=1e-15)


def test_a_huge_target_neither_overflows_nor_blurs_the_others():
    X, y = np.arange(4.0)[:, None], [1e-3, 1.7e308, 2e-3, -1.7e308]
    forest = tf.RandomForestRegressor(30, bootstrap=False).fit(X, y)
    assert_allclose(partial_dependence(forest, X, 0).average, forest.predict(X), rtol=1e-14)


def test_the_tasks_last_step_comes_before_the_average():
    forest, X, _, _ = fit_case("regression", "several outputs")
    means = partial_dependence(forest, X, 0, 5).individual

    class Product(type(forest._fitted.task)):
        def finish(self, means):
            return means[:, :1] * means[:, 1:]

    forest._state = replace(forest._fitted, task=Product(**vars(forest._fitted.task)))
    assert_allclose(partial_dependence(forest, X, 0, 5).average, means.prod(axis=2).mean(axis=0))


def test_a_refit_is_explained_anew():
    X = np.arange(4.0)[:, None]
    tree = tf.DecisionTreeRegressor()
    for y in [1, 2, 3, 4], [4, 4, 0, 1]:
        assert partial_dependence(tree.fit(X, y), X, 0).average.tolist() == y


@pytest.mark.parametrize(
    ("features", "grid", "message"),
    [
        ("size", None, "no feature 'size'.*'area', 'rooms'"),
        (10, None, "no feature 10"),
        (True, None, "no feature True"),
        ([], None, "one feature or a pair"),
        (["area", 0], None, "pair of different"),
        ([0, 1, 2], None, "one feature or a pair"),
        ("area", 0, "at least one point"),
        ("area", [], "list of values"),
        ("area", 2.5, "list of values"),
        ("area", [[1, 2]], "list of values"),
        ("area", ["wide"], "grid of 'area' held numbers"),
        ("town", ["a", "z"], "'z', which was not seen"),
        (["area", "town"], [1.0, 2.0, 3.0], "a grid for each"),
    ],
)
def test_bad_arguments_are_named(table, features, grid, message):
    with pytest.raises(ValueError, match=message):
        partial_dependence(*table, features, grid)


def test_a_column_without_values_needs_a_grid(table):
    forest, X = table
    with pytest.raises(ValueError, match="no values of 'area'"):
        partial_dependence(forest, X.assign(area=np.nan), "area")
    check(forest, X.assign(area=np.nan), "area", [0, 1])
