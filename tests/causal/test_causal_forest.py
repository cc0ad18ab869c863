"""CausalForest as users meet it. benchmarks/causal.py measures how often its intervals cover."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf

N_ROWS = 2000
rng = np.random.default_rng(0)
X = rng.random((N_ROWS, 3))
CHANCE = 0.2 + 0.6 * X[:, 1]
TREATED = rng.random(N_ROWS) < CHANCE
Y = 4 * X[:, 1] + 2 * TREATED * (X[:, 0] > 0.5) + rng.normal(size=N_ROWS) / 2


def fit(n_estimators=100, X=X, y=Y, treatment=TREATED, arguments=None, **more):
    return tf.CausalForest(n_estimators, random_state=0, **arguments or {}).fit(X, y, treatment=treatment, **more)


def results(forest, X=X):
    return [forest.predict(X), forest.predict_interval(X[:50]), forest.oob_prediction_, forest.average_effect()]


@pytest.fixture(scope="module")
def forest():
    return fit()


@pytest.mark.parametrize("propensity", [None, CHANCE])
def test_a_confounded_effect_is_recovered(propensity):
    forest, truth = fit(propensity=propensity), 2 * (X[:, 0] > 0.5)
    estimate, std_error = forest.average_effect()
    assert Y[TREATED].mean() - Y[~TREATED].mean() > 1.6
    assert 0.025 < std_error < 0.045
    assert abs(estimate - truth.mean()) < 3 * std_error
    low, high = forest.predict_interval(X).T
    assert np.mean((low < truth) & (truth < high)) > 0.85
    assert np.abs(forest.oob_prediction_ - truth).mean() < 0.2
    assert forest.feature_importances_.argmax() == 0


def test_a_continuous_treatment_has_a_slope():
    dose = 10 * X[:, 1] + np.random.default_rng(1).normal(size=N_ROWS) * 3
    forest = fit(y=Y - 2 * TREATED * (X[:, 0] > 0.5) + dose * X[:, 0], treatment=dose)
    assert forest.average_effect().estimate == pytest.approx(0.5, abs=0.04)
    assert_allclose(forest.predict([[0.25, 0.5, 0.5], [0.75, 0.5, 0.5]]), [0.25, 0.75], atol=0.1)


def test_intervals_are_centred_and_widen_with_the_coverage(forest):
    narrow, wide = forest.predict_interval(X[:20], 0.6827), forest.predict_interval(X[:20], 0.9545)
    assert_allclose(narrow.mean(axis=1), forest.predict(X[:20]))
    assert_allclose(np.diff(wide), 2 * np.diff(narrow), rtol=1e-3)


def test_copies_of_rows_in_one_group_do_not_shrink_the_error(forest):
    rows = np.arange(N_ROWS).repeat(4)
    grouped = fit(X=X[rows], y=Y[rows], treatment=TREATED[rows], groups=rows, arguments={"min_samples_leaf": 20})
    assert grouped.average_effect().std_error == pytest.approx(forest.average_effect().std_error, rel=0.2)


def test_weights_choose_the_population_and_rows_without_any_are_absent():
    weights = (X[:, 0] > 0.5) * 0.3
    y = np.where(weights > 0, Y, 1e300)
    forest, kept = fit(y=y, sample_weight=weights), weights > 0
    assert forest.average_effect().estimate == pytest.approx(2, abs=0.15)
    assert_allclose(
        forest.predict(X), fit(100, X[kept], Y[kept], TREATED[kept], sample_weight=weights[kept]).predict(X)
    )


@pytest.mark.parametrize(("y_unit", "w_unit"), [(2.0**600, 1), (2.0**-600, 2.0**-600), (1, 4)])
def test_an_effect_follows_the_units(forest, y_unit, w_unit):
    scaled = fit(y=Y * y_unit, treatment=TREATED * w_unit)
    for ours, plain in zip(results(scaled), results(forest), strict=True):
        assert_array_equal(ours, np.multiply(plain, y_unit / w_unit))


def test_threads_processes_files_and_pickles_give_the_same_bits(forest, tmp_path):
    forest.save(tmp_path / "forest")
    with joblib.parallel_config("loky"):
        in_processes = fit(arguments={"n_jobs": 2})
    for other in (
        fit(arguments={"n_jobs": 3}),
        in_processes,
        tf.load(tmp_path / "forest"),
        pickle.loads(pickle.dumps(forest)),
    ):
        np.testing.assert_equal(results(other), results(forest))
    assert_array_equal(forest.predict_interval(X[:1]), forest.predict_interval(X)[:1])


def test_joblib_s_dask_backend_grows_the_same_forest(forest):
    from distributed import Client

    with (
        Client(processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"),
        joblib.parallel_config("dask"),
    ):
        np.testing.assert_equal(results(fit(arguments={"n_jobs": -1})), results(forest))


def test_raw_tables_records_and_partial_dependence():
    table = pd.DataFrame(
        {"town": np.where(X[:, 0] > 0.5, "Brno", "Graz"), "age": np.where(X[:, 2] < 0.1, np.nan, X[:, 1])}
    )
    forest = fit(X=table, treatment=pd.Series(TREATED, dtype="boolean"), groups=[f"g{i % 200}" for i in range(N_ROWS)])
    assert_allclose(forest.predict([{"town": "Brno", "age": 0.5}, {"age": None, "town": "Graz"}]), [2, 0], atol=0.7)
    dependence = tf.explain.partial_dependence(forest, table[:50], "town")
    assert_allclose(dependence.average, [forest.predict(table[:50].assign(town=t)).mean() for t in ("Brno", "Graz")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"treatment": np.ones(N_ROWS)}, "treatment is the same in every row"),
        ({"sample_weight": TREATED}, "treatment is the same in every row that has weight"),
        ({"treatment": np.where(np.arange(N_ROWS) == 7, np.nan, TREATED)}, "treatment is missing .* in row 7"),
        ({"treatment": None}, "treatment"),
        ({"treatment": np.where(TREATED, "drug", "placebo")}, "treatment must hold numbers"),
        ({"treatment": TREATED[1:]}, "treatment has 1999"),
        ({"y": np.c_[Y, Y]}, "y must be one column"),
        ({"propensity": 1.0}, "propensity must lie strictly between 0 and 1"),
        ({"propensity": CHANCE - 0.5}, "propensity must lie strictly between 0 and 1"),
        ({"propensity": 0.5, "treatment": X[:, 2]}, "needs a treatment with two values"),
        ({"groups": np.arange(N_ROWS) % 3}, "at least 4 groups"),
        ({"X": scipy.sparse.csr_array(X)}, "no sparse X"),
        ({"arguments": {"min_samples_leaf": 0.1}}, "min_samples_leaf must be"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(2, **change)


def test_poor_overlap_and_too_few_trees_are_warned_of():
    with pytest.warns(tf.DataWarning, match="Poor overlap.*Leave out the rows") as caught:
        forest = fit(20, treatment=TREATED | (X[:, 2] > 0.6))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="20 trees are too few.*n_estimators"):
        forest.predict_interval(X[:2])
    with warnings.catch_warnings(action="error"):
        fit().predict_interval(X[:2])
    with pytest.raises(ValueError, match="coverage must be"):
        forest.predict_interval(X, 95)


def test_what_cannot_apply_is_refused_by_name(forest):
    for name, call in {
        "shap_values": lambda: tf.explain.shap_values(forest, X),
        "oob_importance": lambda: tf.explain.oob_importance(forest, X, Y),
        "to_onnx": lambda: tf.convert.to_onnx(forest),
        "to_sklearn": lambda: tf.convert.to_sklearn(forest),
        "merge": lambda: tf.merge([forest, forest]),
        "dask.fit": lambda: tf.dask.fit(forest, X, Y),
    }.items():
        with pytest.raises(ValueError, match=f"{name} does not apply to a model for treatment effects"):
            call()
