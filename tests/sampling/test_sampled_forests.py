import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, cross_validate

import treeforge as tf

RNG = np.random.default_rng(0)
GROUPS = np.arange(300) // 5
X = RNG.normal(size=(60, 3))[GROUPS] + RNG.normal(scale=0.01, size=(300, 3))
Y = (RNG.random(60) < 0.4)[GROUPS]  # nothing but a row's group tells its class

each_sampling = pytest.mark.parametrize("sampling", [None, "subsample", "stratified", "balanced"])
each_unit = pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])


def make(n_estimators=30, **arguments):
    return tf.RandomForestClassifier(n_estimators, random_state=0, **arguments)


@each_sampling
@each_unit
def test_trees_grow_on_their_bags_and_the_other_rows_are_scored(sampling, groups):
    forest = make(sampling=sampling, oob_score=True, max_depth=3, n_jobs=2).fit(X, Y, groups=groups)
    counts = np.array([np.bincount(rows, minlength=300) for rows in forest.estimators_samples_])
    assert_allclose([tree.tree_.value[0, 0, 1] for tree in forest], counts @ Y / counts.sum(axis=1))
    shares = np.array([tree.predict_proba(X)[:, 1] for tree in forest])
    assert_allclose(forest.oob_decision_function_[:, 1], np.average(shares, axis=0, weights=counts == 0), atol=1e-12)


@each_sampling
def test_groups_keep_repeated_rows_from_flattering_the_score(sampling):
    forest = make(sampling=sampling, oob_score=True)
    assert forest.fit(X, Y).oob_score_ > 0.95
    assert forest.fit(X, Y, groups=GROUPS).oob_score_ < 0.7


@each_sampling
@each_unit
def test_a_stored_forest_goes_on_as_if_grown_at_once(sampling, groups, tmp_path):
    whole = make(sampling=sampling, oob_score=True).fit(X, Y, groups=groups)
    part = make(3, sampling=sampling, warm_start=True).fit(X, Y, groups=groups)
    part.save(tmp_path / "part")
    for forest in (tf.load(tmp_path / "part"), pickle.loads(pickle.dumps(part))):
        forest.set_params(n_estimators=30, oob_score=True).fit(X, Y, groups=groups)
        assert_array_equal(forest.oob_decision_function_, whole.oob_decision_function_)


def test_a_warm_start_with_other_groups_forgets_the_bags():
    forest = make(2, warm_start=True).fit(X, Y, groups=GROUPS).set_params(n_estimators=4)
    with pytest.raises(ValueError, match="different sampling"):
        forest.fit(X, Y, groups=GROUPS[::-1]).estimators_samples_  # noqa: B018


def test_sampling_overrides_bootstrap():
    forest = tf.ExtraTreesRegressor(1, sampling="subsample", max_samples=20, max_depth=1, keep_targets=True)
    rows = forest.fit(np.zeros((300, 1)), X[:, 0]).estimators_samples_[0]
    assert len(set(rows)) == 20
    assert forest.predict_quantiles([[0]], [0, 1]).tolist() == [[X[rows, 0].min(), X[rows, 0].max()]]


def test_only_forests_of_one_sampling_merge():
    balanced = make(2, sampling="balanced").fit(X, Y)
    assert len(tf.merge([balanced, sklearn.clone(balanced).set_params(random_state=1).fit(X, Y)])) == 4
    with pytest.raises(ValueError, match="differ in sampling"):
        tf.merge([balanced, make(2).fit(X, Y)])


def test_the_type_of_the_labels_of_groups_does_not_matter():
    text = [f"p{group:02}" for group in GROUPS]
    expected = make(2).fit(X, Y, groups=GROUPS).estimators_samples_
    for groups in (text, pd.Series(text, dtype="category"), GROUPS / 7, GROUPS.astype("M8[D]")):
        assert_array_equal(make(2).fit(X, Y, groups=groups).estimators_samples_, expected)


@pytest.mark.parametrize(
    ("forest", "groups", "message"),
    [
        (make(), GROUPS[1:], "groups has 299"),
        (make(), np.where(GROUPS == 1, np.nan, GROUPS), "missing label .* row 5"),
        (make(), np.c_[GROUPS, GROUPS], "2 columns"),
        (make(bootstrap=False), GROUPS, "groups needs bootstrap=True"),
        (make(sampling="subsample", max_samples=1.5), None, "more than the 300 rows"),
        (make(sampling="subsample", max_samples=61), GROUPS, "more than the 60 groups"),
        (make(sampling="balanced", class_weight={True: 2}), None, "class_weight cannot"),
        (tf.RandomForestRegressor(sampling="stratified"), None, "needs classes"),
    ],
)
def test_what_cannot_be_drawn_is_refused(forest, groups, message):
    with pytest.raises(ValueError, match=message):
        forest.fit(X, Y, groups=groups)


@pytest.mark.parametrize("is_requested", [False, True])
def test_routed_groups_reach_the_forest_only_on_request(is_requested):
    with sklearn.config_context(enable_metadata_routing=True):
        forest = make(1).set_fit_request(groups=True) if is_requested else make(1)
        result = cross_validate(forest, X, Y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True)
        with pytest.raises(TypeError, match="takes no groups"):
            tf.DecisionTreeClassifier().set_fit_request(groups=True)
    counts = np.bincount(result["estimator"][0].estimators_samples_[0], minlength=150).reshape(30, 5)
    assert (counts == counts[:, :1]).all() == is_requested
