import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import treeforge as tf
from treeforge._sampling.weighted_subsample import WeightedSubsample

rng = np.random.default_rng(0)
X = np.column_stack(
    [rng.normal(size=1000), rng.exponential(size=1000), rng.integers(-1, 3, 1000).clip(0), np.zeros(1000)]
)
TABLE = pd.DataFrame(
    {
        "amount": X[:, 0],
        "shop": rng.choice(np.array(["north", "south", "east", None]), 1000),
        "till": pd.Categorical(rng.choice([10, 20, 30, 40], 1000, p=[0.7, 0.2, 0.098, 0.002])),
    }
)
USUAL = {"amount": 0.0, "shop": "north", "till": 10}
ODD = pd.DataFrame([USUAL | change for change in ({}, {"shop": None}, {"shop": "moon"}, {"till": 99}, {"till": 40})])


def fit(X=X, sample_weight=None, **arguments):
    return tf.IsolationForest(**{"n_estimators": 30, "random_state": 0, **arguments}).fit(
        X, sample_weight=sample_weight
    )


def c(n):
    return n - 1 if n <= 2 else 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


@parametrize_with_checks(
    [tf.IsolationForest(n_estimators=10)],
    expected_failed_checks=lambda _: dict.fromkeys(
        [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")], "a weight is a chance"
    ),
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("arguments", [{}, {"max_samples": 0.05, "max_features": 2}, {"bootstrap": True}])
def test_a_score_follows_from_the_depths_and_sizes_of_the_leaves(arguments):
    forest, lengths = fit(**arguments), []
    for member, rows, features in zip(forest, forest.estimators_samples_, forest.estimators_features_, strict=True):
        leaves, tree = member.apply(X), member.tree_
        assert len(rows) == forest.max_samples_
        assert set(tree.feature[tree.feature >= 0]) <= set(features) - {3}
        assert tree.max_depth <= member.max_depth == np.ceil(np.log2(len(rows)))
        sizes = np.bincount(leaves[np.unique(rows)])
        lengths.append(tree.compute_node_depths()[leaves] - 1 + np.array([c(n) for n in sizes[leaves]]))
    assert_allclose(forest.score_samples(X), -(2 ** (-np.mean(lengths, axis=0) / c(forest.max_samples_))), rtol=1e-9)


@pytest.mark.parametrize("arguments", [{}, {"max_features": 0.5, "bootstrap": True, "max_samples": 64}])
def test_scores_agree_with_scikit_learn_s_in_distribution(arguments):
    arguments = {"n_estimators": 400, **arguments}
    theirs = sklearn.ensemble.IsolationForest(random_state=0, **arguments).fit(X).score_samples(X)
    differences = fit(**arguments).score_samples(X) - theirs
    assert abs(differences.mean()) < 0.005
    assert differences.std() < 0.012


def test_contamination_sets_the_share_of_outliers():
    assert fit().offset_ == -0.5
    assert np.mean(fit(contamination=0.07).predict(X) < 0) == 0.07
    weights = 1.0 + 9 * (X[:, 1] > 2)
    flagged = fit(X, weights, contamination=0.2).predict(X) < 0
    assert np.average(flagged, weights=weights) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("n_rows", [1, 2, 100])
def test_equal_rows_are_no_outliers(n_rows):
    assert_array_equal(fit(np.ones((n_rows, 2))).decision_function([[1, 1], [5, 5]]), 0)


def test_a_level_never_seen_is_an_outlier_a_rare_one_unusual_and_a_common_missing_value_neither():
    forest = fit(TABLE, n_estimators=100)
    usual, missing, new_text, new_number, rare = scores = forest.score_samples(ODD)
    assert max(new_text, new_number) < forest.score_samples(TABLE).min()
    assert rare < -0.55 < -0.5 < min(usual, missing)
    assert_array_equal(forest.score_samples(pd.concat([ODD] * 40))[:5], scores)
    assert [forest.score_samples(row)[0] for row in ODD.to_dict("records")] == scores.tolist()
    assert "shop is unseen" in tf.export_text(forest[0])
    assert "shop is known or missing" in tf.export_text(forest[0])
    assert_array_equal(pickle.loads(pickle.dumps(forest[0])).predict(ODD), forest[0].predict(ODD))


def test_shap_values_say_why_a_row_is_an_outlier():
    forest, rows = fit(TABLE), pd.DataFrame([USUAL | {"amount": 9}, USUAL | {"shop": "moon"}])
    explained = tf.explain.shap_values(forest, rows)
    assert explained.values.argmin(axis=1).tolist() == [0, 1]
    assert_allclose(
        -(2 ** (-(explained.values.sum(axis=1) + explained.base_values) / c(256))), forest.score_samples(rows)
    )
    dependence = tf.explain.partial_dependence(forest, TABLE[:20], "amount", grid=[0, 9])
    assert_allclose(dependence.average, [forest.score_samples(TABLE[:20].assign(amount=x)).mean() for x in (0, 9)])


def test_every_way_of_making_a_forest_gives_the_same_bits(tmp_path):
    forest = fit(contamination=0.1, max_features=3)
    forest.save(tmp_path / "forest")
    for other in (
        fit(contamination=0.1, max_features=3, n_jobs=3),
        fit(scipy.sparse.csr_array(X), contamination=0.1, max_features=3),
        fit(contamination=0.1, max_features=3, n_estimators=7, warm_start=True).set_params(n_estimators=30).fit(X),
        tf.load(tmp_path / "forest"),
        pickle.loads(pickle.dumps(forest)),
    ):
        assert_array_equal(other.decision_function(X), forest.decision_function(X))
        assert_array_equal(other.estimators_features_, forest.estimators_features_)


def test_a_fit_reads_only_the_rows_that_it_draws():
    forest = fit(n_estimators=3, max_samples=20)
    changed = np.full_like(X, 1e9)
    drawn = np.concatenate(forest.estimators_samples_)
    changed[drawn] = X[drawn]
    assert_array_equal(fit(changed, n_estimators=3, max_samples=20).score_samples(X), forest.score_samples(X))


@pytest.mark.parametrize("weights", [np.arange(5.0), np.array([0, 1e9, 1, 2, 3])])
def test_weights_are_chances_in_draws_without_replacement(weights):
    draws = np.array([WeightedSubsample(5, weights, 2).list_rows(seed) for seed in range(3000)])
    first = weights / weights.sum()
    second = [sum(first[i] * weights[j] / (weights.sum() - weights[i]) for i in range(5) if i != j) for j in range(5)]
    assert (draws[:, 0] != draws[:, 1]).all()
    assert_allclose([np.bincount(column, minlength=5) / 3000 for column in draws.T], [first, second], atol=0.03)


def test_merged_forests_average_their_path_lengths():
    parts = [fit(TABLE[start::2], random_state=start) for start in (0, 1)]
    lengths = [np.log2(-forest.score_samples(ODD)) for forest in (*parts, tf.merge(parts))]
    assert_allclose(lengths[2], np.mean(lengths[:2], axis=0))
    with pytest.raises(ValueError, match="rows that each tree draws"):
        tf.merge([fit(), fit(X[:200], random_state=1)])
    with pytest.raises(ValueError, match="merge cannot go together with a number as contamination"):
        tf.merge([fit(contamination=0.1)])


def test_onnx_gives_the_labels_and_scores():
    onnxruntime = pytest.importorskip("onnxruntime")
    forest = fit(TABLE, contamination=0.1)
    session = onnxruntime.InferenceSession(tf.convert.to_onnx(forest).SerializeToString())
    cells = np.array([[0, 1, 10], [0, np.nan, 10], [0, -1, 10], [0, 1, 99], [0, 1, 40], [0, 1, np.nan]])
    rows = pd.concat([ODD, ODD[:1].assign(till=np.nan)])
    label, score = session.run(["label", "score"], {"X": cells})
    assert_array_equal(label, forest.predict(rows))
    assert_allclose(score, forest.score_samples(rows), rtol=1e-12)


def test_dask_fits_and_predicts_without_y():
    import dask.array
    from distributed import Client

    lazy = dask.array.from_array(X, chunks=(300, -1))
    with Client(processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        forest = tf.dask.fit(tf.IsolationForest(n_estimators=30, random_state=0), lazy)
        assert_array_equal(forest.score_samples(X), fit().score_samples(X))
        assert_array_equal(tf.dask.predict(forest, lazy).compute(), forest.predict(X))


def test_bad_arguments_and_what_cannot_apply_are_named():
    for name, value in [("max_samples", 1.5), ("max_samples", "all"), ("contamination", 0.6), ("max_features", 5)]:
        with pytest.raises(ValueError, match=name):
            fit(**{name: value})
    with pytest.warns(UserWarning, match="max_samples=5000 is more than the 1000 rows") as caught:
        forest = fit(max_samples=5000, n_estimators=2)
    assert (forest.max_samples_, caught[0].filename) == (1000, __file__)
    assert not hasattr(forest, "feature_importances_")
    for name, call in [
        ("to_sklearn", tf.convert.to_sklearn),
        ("oob_importance", lambda f: tf.explain.oob_importance(f, X, 0)),
    ]:
        with pytest.raises(ValueError, match=f"{name} does not apply to a model for isolation"):
            call(forest)
