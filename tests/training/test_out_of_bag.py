import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score, f1_score, r2_score

import treeforge as tf
from estimator_cases import CLASSIFIERS, FORESTS, each, each_criterion, make, make_data, outputs


def scored(kind, **arguments):
    return make(kind, **{"n_estimators": 30, "bootstrap": True, "oob_score": True, **arguments})


def out_of_bag(forest):
    return forest.oob_decision_function_ if type(forest) in CLASSIFIERS else forest.oob_prediction_


@each_criterion(FORESTS)
def test_rows_in_every_bag_are_nan_and_left_out_of_the_score(kind, criterion):
    X, y = make_data(kind)
    with pytest.warns(UserWarning, match="of 120 rows were drawn by every tree") as caught:
        forest = scored(kind, criterion=criterion, n_estimators=3).fit(X, y)
    assert caught[0].filename == __file__
    by_tree = np.array([outputs(member, X) for member in forest])
    for predictions, rows in zip(by_tree, forest.estimators_samples_, strict=True):
        predictions[rows] = np.nan
    expected = np.ma.masked_invalid(by_tree).mean(axis=0).filled(np.nan)
    assert_allclose(out_of_bag(forest), expected)
    known = ~np.isnan(expected.reshape(120, -1)[:, 0])
    if kind in CLASSIFIERS:
        assert forest.oob_score_ == accuracy_score(y[known], expected[known].argmax(axis=1))
    else:
        assert forest.oob_score_ == pytest.approx(r2_score(y[known], expected[known]))


@each(FORESTS[::2])
def test_a_rare_class_that_is_in_every_bag_is_named(kind):
    X, _ = make_data(kind, n_rows=300)
    y = np.where(np.arange(300) < 3, "fraud", "fine")
    with pytest.warns(UserWarning, match="No row of class 'fraud' is ever out of bag"):
        scored(kind, class_weight="balanced").fit(X, y)


@each(FORESTS)
def test_one_row_has_no_score(kind):
    with pytest.warns(UserWarning, match="1 of 1 rows"):
        assert np.isnan(scored(kind).fit([[0]], [1]).oob_score_)


@each(FORESTS[::2])
@pytest.mark.parametrize("metric", [True, f1_score])
def test_the_score_does_not_depend_on_the_labels(kind, metric):
    X, y = make_data(kind)
    forest = scored(kind, oob_score=metric)
    scores = {forest.fit(X, np.array(labels)[y]).oob_score_ for labels in ([0, 1], [3, 10], ["no", "yes"])}
    assert scores == {(accuracy_score if metric is True else metric)(y, forest.oob_decision_function_.argmax(axis=1))}


@each(FORESTS)
def test_rows_of_weight_zero_do_not_count_in_the_score(kind):
    X, y = make_data(kind)
    weights = np.repeat([1, 0], [100, 20])
    clean = scored(kind).fit(X[:100], y[:100], weights[:100]).oob_score_
    y[100:] = 1 - y[100:]
    assert scored(kind).fit(X, y, weights).oob_score_ == clean


@each(FORESTS)
def test_sparse_input_gives_the_same_predictions(kind):
    X, y = make_data(kind)
    X[X < 0] = 0
    assert_array_equal(out_of_bag(scored(kind).fit(scipy.sparse.coo_array(X), y)), out_of_bag(scored(kind).fit(X, y)))


def test_hard_voting_holds_out_of_bag_too():
    X, y = make_data(tf.RandomForestClassifier)
    with pytest.warns(UserWarning, match="drawn by every tree"):
        forest = scored(tf.RandomForestClassifier, n_estimators=1, max_depth=1, voting="hard").fit(X, y)
    shares = forest.oob_decision_function_
    assert set(shares[~np.isnan(shares)]) == {0, 1}


def test_several_outputs_out_of_bag():
    X, y = make_data(tf.RandomForestClassifier)
    Y = np.column_stack([y, X[:, 2] > 0, np.zeros_like(y)])
    forest = scored(tf.RandomForestClassifier).fit(X, Y)
    assert forest.oob_decision_function_.shape == (120, 2, 3)
    assert forest.oob_score_ == accuracy_score(Y, forest.oob_decision_function_.argmax(axis=1))
    regressor = scored(tf.RandomForestRegressor).fit(X, Y)
    assert regressor.oob_score_ == pytest.approx(r2_score(Y, regressor.oob_prediction_))
    with pytest.raises(ValueError, match=r"oob_score.*more than two classes"):
        forest.fit(X, np.column_stack([y, np.arange(120) % 3]))
