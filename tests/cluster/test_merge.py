import enum
import warnings

import numpy as np
import pandas as pd
import pytest
from cluster_cases import assert_ordinary, assert_same_trees, numbers, shops
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf

pytestmark = pytest.mark.filterwarnings("error")


def fit(X, y, seed, n_trees=4, kind=tf.RandomForestClassifier, **arguments):
    return kind(n_trees, random_state=seed, **arguments).fit(X, y)


def mean_shares(forests, tables, classes):
    """Each forest's probabilities under its own labels, averaged over the trees."""
    frames = [
        pd.DataFrame(f.predict_proba(X) * len(f), columns=f.classes_) for f, X in zip(forests, tables, strict=True)
    ]
    return sum(frame.reindex(columns=classes, fill_value=0) for frame in frames) / sum(map(len, forests))


@pytest.mark.parametrize("kind", [tf.RandomForestClassifier, tf.ExtraTreesClassifier])
@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_every_tree_votes_as_before_whatever_classes_and_levels_it_saw(kind, voting):
    X, y = shops()
    parts = [X.index < 280, X["town"].isin(["Graz", "Oslo"]), X.index > 500]
    forests = [fit(X[rows], y[rows], seed, 3 + seed, kind, voting=voting) for seed, rows in enumerate(parts)]
    before = [forest.predict_proba(X) for forest in forests]
    merged = tf.merge(iter(forests))
    assert (type(merged), merged.n_estimators, len(merged)) == (kind, 12, 12)
    assert merged.classes_.tolist() == ["large", "little", "shut"]
    assert_allclose(merged.predict_proba(X), mean_shares(forests, [X] * 3, merged.classes_))
    assert_array_equal([forest.predict_proba(X) for forest in forests][1], before[1])


def test_a_merged_forest_is_ordinary_but_for_the_out_of_bag_features(tmp_path):
    X, y = numbers()
    X = X.astype(np.float32)
    assert_ordinary(tf.merge([fit(X[y > 0], y[y > 0], 1), fit(X[y != 1], y[y != 1], 2)]), X, y, tmp_path / "model")
    on_one_table = tf.merge([fit(X, y, seed, 30, oob_score=True, max_samples=0.2) for seed in (1, 2)])
    assert on_one_table.oob_score is False
    assert_ordinary(on_one_table, X, y, tmp_path / "model")


def test_forests_from_files_merge_and_the_result_is_stored_with_its_levels(tmp_path):
    X, y = shops()
    for seed, rows in enumerate([slice(0, 400), slice(400, 600)]):
        fit(X[rows], y[rows], seed).save(tmp_path / f"{seed}.treeforge")
    merged = tf.merge(map(tf.load, sorted(tmp_path.iterdir())))
    merged.save(tmp_path / "merged")
    assert_array_equal(tf.load(tmp_path / "merged").predict_proba(X), merged.predict_proba(X))
    assert merged._fitted.schema.booleans == {5}


def test_merging_in_steps_is_merging_at_once():
    X, y = shops()
    a, b, c = (fit(X[seed * 200 :][:200], y[seed * 200 :][:200], seed) for seed in range(3))
    assert_same_trees(tf.merge([tf.merge([a, b]), c]), tf.merge([a, b, c]))
    assert_same_trees(tf.merge([a]), a)


def test_regressors_keep_their_targets():
    X, _ = numbers()
    forests = [fit(X, X[:, 0] + 100 * seed, seed, 4, tf.RandomForestRegressor, keep_targets=True) for seed in (0, 1)]
    merged = tf.merge(forests)
    assert_allclose(merged.predict(X), np.mean([forest.predict(X) for forest in forests], axis=0))
    assert_array_equal(merged.predict_quantiles(X, 0), forests[0].predict_quantiles(X, 0))
    assert_array_equal(merged.predict_quantiles(X, 1), forests[1].predict_quantiles(X, 1))


def test_each_output_has_its_own_classes():
    X, y = numbers()
    first, second = fit(X, np.c_[y + 1, y > 0], 1), fit(X, np.c_[y, 2 * (y > 1)], 2)
    (a0, a1), (b0, b1) = first.predict_proba(X), second.predict_proba(X)
    shares = tf.merge([first, second]).predict_proba(X)
    assert_allclose(2 * shares[0], np.insert(a0, 0, 0, axis=1) + np.insert(b0, 3, 0, axis=1))
    assert_allclose(2 * shares[1], np.insert(a1, 2, 0, axis=1) + np.insert(b1, 1, 0, axis=1))


Answer = enum.Enum("Answer", "NO YES")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([0, 1], [1, 1]), ([0, 0], [0, 1]), ([0, 1], [0.0, 1.0]), ([Answer.NO, Answer.YES], [Answer.YES, Answer.NO])],
)
def test_monotonic_classifiers_keep_their_clipped_shares(ours, theirs):
    X, y = numbers()
    second = (y > 0) ^ (y[0] > 0)
    forests = [
        fit(X, np.array(labels)[second.astype(int)], seed, monotonic_cst=[1, -1, 0, 0])
        for seed, labels in enumerate([ours, theirs])
    ]
    merged = tf.merge(forests)
    assert_allclose(merged.predict_proba(X), mean_shares(forests, [X, X], merged.classes_), atol=1e-12)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (np.array([1, 2, 3]), np.array([2.0, 2.5, 3.0])),
        (np.array([0.1, 0.2, 0.4], np.float32), np.array([0.2, 0.3, 0.4])),
        (np.array([2**60, 2**60 + 1, 5]), np.array([0.5, 5, 6])),
        (np.array([1, 2, 3], "M8[s]"), np.array([1500, 2000, 3000], "M8[ms]")),
        (np.array(["a", "bb", "c"]), np.full(3, np.nan)),
        (np.array([None] * 3), np.array(["a", "bb", "c"])),
    ],
)
def test_levels_are_matched_by_value_whatever_their_dtype(ours, theirs):
    tables = [pd.DataFrame({"level": levels.repeat(10)}) for levels in (ours, theirs)]
    y = np.arange(30) // 10
    wish = None if "U" in (ours.dtype.kind, theirs.dtype.kind) else ["level"]
    forests = [fit(X, y, seed, categorical_features=wish) for seed, X in enumerate(tables)]
    merged = tf.merge(forests)
    for forest, X, trees in zip(forests, tables, (slice(0, 4), slice(4, 8)), strict=True):
        assert_array_equal(merged.apply(X)[:, trees], forest.apply(X))


X, y = shops(100)
REVERSED_SIZES = X["size"].cat.reorder_categories(["L", "M", "S"])


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (lambda: fit(X, y, 2, kind=tf.ExtraTreesClassifier), "type: RandomForestClassifier and ExtraTreesClassifier"),
        (lambda: fit(X, y, 2, max_features=1.0), r"max_features: 1 in forest 0, 1\.0 in 1"),
        (lambda: fit(X, y, 2, max_features=1, max_depth=3).set_params(max_depth=None), "max_depth"),
        (lambda: fit(X, y, 2, max_features=1, voting="hard"), "voting"),
        (lambda: fit(X, y, 2, max_features=1, class_weight={"shut": 2}), "class_weight"),
        (lambda: fit(X.iloc[:, 1:], y, 2, max_features=1), "number of features"),
        (lambda: fit(X.iloc[:, ::-1], y, 2, max_features=1), "names or order of the features"),
        (lambda: fit(X.assign(town=X["sales"]), y, 2, max_features=1), "type of feature 'town'"),
        (lambda: fit(X.assign(size=REVERSED_SIZES), y, 2, max_features=1), "ordered levels of feature 'size'"),
        (lambda: fit(X, np.c_[y, y], 2, max_features=1), "number of outputs"),
        (lambda: fit(X, y.str.len(), 2, max_features=1), "type of their classes: int, str"),
    ],
)
def test_any_other_difference_is_refused_by_name(other, difference):
    with pytest.raises(ValueError, match=f"cannot be merged, as they differ in (the )?{difference}"):
        tf.merge([fit(X, y, 1, max_features=1), other()])


def test_what_is_no_list_of_fitted_forests_is_refused():
    X, y = numbers(50)
    with pytest.raises(ValueError, match="at least one forest"):
        tf.merge([])
    with pytest.raises(TypeError, match="item 0 is a DecisionTreeClassifier"):
        tf.merge(fit(X, y, 1))
    with pytest.raises(tf.NotFittedError):
        tf.merge([fit(X, y, 1), tf.RandomForestClassifier()])
    with pytest.raises(ValueError, match="3 classes in all, and monotonic_cst"):
        tf.merge([fit(X, (y > 0) * seed, seed, monotonic_cst=[1, 0, 0, 0]) for seed in (1, 2)])


def test_a_shared_seed_is_warned_of():
    X, y = numbers(50)
    with pytest.warns(UserWarning, match="Forests 0 and 2 share a seed, so on the same data 3 of") as caught:
        tf.merge([fit(X, y, 7, 3), fit(X, y, 8), fit(X, y, 7, 5)])
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert len(tf.merge([fit(X, y, None), fit(X, y, None, n_jobs=2)])) == 8
