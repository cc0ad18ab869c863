"""A forest's members, and programs that edit their list."""

import copy
import pickle

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import treeforge as tf
from estimator_cases import FORESTS, each, make, make_data, outputs


def assert_predicts_with(members, forest, X):
    assert len(forest) == len(members)
    assert_allclose(outputs(forest, X), np.mean([outputs(member, X) for member in members], axis=0))
    assert_array_equal(forest.apply(X), np.column_stack([member.apply(X) for member in members]))


@pytest.mark.parametrize("kind", [*FORESTS, tf.IsolationForest])
def test_a_warm_start_keeps_the_members_and_a_new_fit_does_not(kind):
    X, y = make_data(tf.RandomForestClassifier)
    forest = kind(n_estimators=3, bootstrap=True, warm_start=True, random_state=0).fit(X, y)
    first = list(forest)
    assert forest.set_params(n_estimators=5).fit(X, y)[:3] == first
    at_once = clone(forest).fit(X, y)
    assert_array_equal(np.column_stack([member.apply(X) for member in forest]), at_once.apply(X))
    del forest.estimators_[0]
    assert_array_equal(forest.estimators_samples_, at_once.estimators_samples_[1:])
    assert set(forest.set_params(warm_start=False).fit(X, y)).isdisjoint(first)


@each(FORESTS)
def test_a_forest_is_the_sum_of_its_members(kind):
    X, y = make_data(kind)
    forest = make(kind, max_depth=4).fit(X, y)
    assert list(forest) == forest.estimators_ == forest[:]
    assert_predicts_with(list(forest), forest, X)
    assert_allclose(forest.feature_importances_, np.mean([member.feature_importances_ for member in forest], axis=0))
    assert forest[0].get_params() == forest.estimator_.get_params() | {"random_state": forest[0].random_state}
    assert set(forest.estimator_params) == forest[0].get_params().keys() - {"splitter", "class_weight"}
    paths, offsets = forest.decision_path(X)
    assert_array_equal(paths[:, offsets[2] : offsets[3]].toarray(), forest[2].decision_path(X).toarray())


def test_members_predict_class_numbers_as_scikit_learns_do():
    X, y = make_data(tf.ExtraTreesClassifier)
    labels = np.array(["no", "yes"])[y]
    forest = make(tf.ExtraTreesClassifier).fit(X, labels)
    assert_array_equal(forest.classes_[forest[0].predict(X).astype(int)], labels)


@each(FORESTS)
def test_regrowing_a_member_from_its_rows(kind):
    X, y = make_data(kind)
    forest = make(kind, bootstrap=True, max_features=2).fit(X, y)
    member, rows = forest[3], forest.estimators_samples_[3]
    again = clone(member).fit(X, y, sample_weight=np.bincount(rows, minlength=len(y)))
    assert_array_equal(again.tree_.threshold, member.tree_.threshold)


@each(FORESTS)
def test_predictions_follow_every_edit_of_the_members(kind):
    X, y = make_data(kind)
    forest, other = make(kind).fit(X, y), make(kind, random_state=1).fit(*make_data(kind, seed=1))
    members = forest.estimators_
    for edit in [
        lambda: None,
        members.pop,
        members.reverse,
        lambda: members.extend(other.estimators_),
        lambda: members.__setitem__(0, clone(members[0]).fit(X[:40], y[:40])),
        lambda: members[1].fit(X[40:], y[40:]),
    ]:
        edit()
        assert_predicts_with(members, pickle.loads(pickle.dumps(forest)), X)
        assert_predicts_with(members, forest, X)


@each(FORESTS)
def test_keeping_some_trees_keeps_their_bags_but_not_the_old_score(kind):
    X, y = make_data(kind)
    forest = make(kind, n_estimators=30, bootstrap=True, oob_score=True).fit(X, y)
    part = copy.copy(forest)
    part.estimators_ = forest.estimators_[5:8]
    assert_predicts_with(forest[5:8], part, X)
    assert_array_equal(part.estimators_samples_, forest.estimators_samples_[5:8])
    assert (len(forest), hasattr(forest, "oob_score_"), hasattr(part, "oob_score_")) == (30, True, False)


def test_adding_trees_grown_on_other_data_loses_the_bags():
    kind = tf.RandomForestRegressor
    forest = make(kind).fit(*make_data(kind))
    forest.estimators_ += make(kind, random_state=1).fit(*make_data(kind)).estimators_
    assert len(forest.estimators_samples_) == 16
    forest.estimators_ += make(kind, random_state=2).fit(*make_data(kind, seed=1)).estimators_
    with pytest.raises(ValueError, match="estimators_samples_ needs to know the rows"):
        forest.estimators_samples_  # noqa: B018


def test_members_that_do_not_belong_are_refused():
    kind = tf.RandomForestClassifier
    X, y = make_data(kind)
    forest = make(kind).fit(X, y)
    members, before = forest.estimators_, forest.predict_proba(X)
    for strangers, message in [
        ([], "empty"),
        ([sklearn.tree.DecisionTreeClassifier().fit(X, y)], "not a fitted treeforge tree"),
        ([*members, tf.DecisionTreeClassifier()], r"estimators_\[8\] is not a fitted"),
        (make(kind).fit(X, y + 1)[:], "classes"),
        (make(kind).fit(X[:, :2], y)[:], "number of features"),
        (make(tf.RandomForestRegressor).fit(X, y)[:], "task: regression, not classification"),
    ]:
        forest.estimators_ = strangers
        with pytest.raises((ValueError, TypeError), match=message):
            forest.predict(X)
    forest.estimators_ = members
    assert_array_equal(forest.predict_proba(X), before)
